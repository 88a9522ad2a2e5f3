/* Turns a role's intervals and cues into steps. */
#pragma once

#include "query/replay/cpus.h"

enum { UNSCALED }; /* the first factor is 1 */

typedef struct {
    Cast *cast;
    const Change *changes;
    size_t change_count;
    Bystanders *bystanders;
    RecordSet factors; /* double */
    double queueing;   /* as in Script */
    bool speeds_up;    /* some factor is below 1 */
} Writer;

/* Takes the role's cues. Only the lead, whose end is the focus's, sits out a wait that it is cut
 * off in. */
GArray *write_steps(Writer *writer, Role *role, bool is_lead);
