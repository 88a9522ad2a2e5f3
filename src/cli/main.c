#include "base/output.h"
#include "base/privilege.h"
#include "cli/command.h"
#include "cli/out_of_memory.h"
#include "present/escape.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <locale.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const Command *const commands[] = {
    &run_command,  &record_command, &report_command,   &requests_command, &threads_command,
    &vcpu_command, &flame_command,  &timeline_command, &view_command,     &tlb_command,
    &diff_command, &export_command, &info_command,
};

static void print_usage(FILE *out)
{
    fputs("whywait says why a program or a virtual machine was waiting.\n\n"
          "Usage: whywait COMMAND [OPTION...]\n"
          "       whywait TRACE              the same as: whywait report TRACE\n\n"
          "Commands:\n",
          out);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        fprintf(out, "  %-9s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\nExamples:\n"
          "  sudo whywait run -- make -j8\n"
          "  whywait trace.dat\n\n"
          "'whywait COMMAND --help' gives a command's options; --version, the version.\n",
          out);
}

static const Command *find_command(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        if (strcmp(commands[i]->name, name) == 0)
            return commands[i];
    }
    return NULL;
}

static int run(const Command *command, int argc, char **argv, GError **error)
{
    g_autofree char *name = g_strconcat("whywait ", command->name, NULL);
    g_set_prgname(name);
    if (!privilege_become_user(error))
        return EXIT_FAILURE;
    return command->run(argc, argv, error);
}

/* A word that could be a mistyped command is not taken for a missing file. */
static bool may_be_report_argument(const char *word)
{
    return word[0] == '-' || strpbrk(word, "./") || g_file_test(word, G_FILE_TEST_EXISTS);
}

static int dispatch(int argc, char **argv, GError **error)
{
    g_autofree char *called = g_path_get_basename(argv[0]);
    if (strcmp(called, "vcpu_blocker_analyzer") == 0)
        return run(&vcpu_command, argc, argv, error);
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_USAGE;
    }
    const char *word = argv[1];
    if (strcmp(word, "--version") == 0 || strcmp(word, "-V") == 0) {
        puts("whywait " WHYWAIT_VERSION);
        return EXIT_SUCCESS;
    }
    if (strcmp(word, "help") == 0 && argc > 2 && find_command(argv[2]))
        return run(find_command(argv[2]), 2, (char *[]){argv[2], "--help", NULL}, error);
    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0) {
        print_usage(stdout);
        return EXIT_SUCCESS;
    }
    if (find_command(word))
        return run(find_command(word), argc - 1, argv + 1, error);
    if (may_be_report_argument(word))
        return run(&report_command, argc, argv, error);
    g_set_error(error, WHYWAIT_ERROR, ERROR_USAGE, "'%s' is neither a command nor a file", word);
    return EXIT_USAGE;
}

static int print_error(const GError *error)
{
    if (g_error_matches(error, WHYWAIT_ERROR, ERROR_CLOSED_PIPE))
        return EXIT_SUCCESS;
    g_auto(GStrv) lines = g_strsplit(error->message, "\n", -1);
    for (char **line = lines; *line; line++)
        fprintf(stderr, "%s%s\n", line == lines ? "whywait: " : "  ", printable(*line));
    if (!g_error_matches(error, WHYWAIT_ERROR, ERROR_USAGE))
        return EXIT_FAILURE;
    fprintf(stderr, "Try '%s --help'.\n", g_get_prgname() ? g_get_prgname() : "whywait");
    return EXIT_USAGE;
}

static void let_the_write_fail(int signal_number)
{
    (void)signal_number;
}

#ifndef WHYWAIT_SANITIZED
/* GLib allocates in order to say that it cannot, and so recurses until the stack overflows. */
__attribute__((used)) void *malloc(size_t size)
{
    static void *(*_Atomic next)(size_t);
    if (!next)
        next = (void *(*)(size_t))dlsym(RTLD_NEXT, "malloc");
    void *memory = next(size);
    if (!memory && size)
        out_of_memory_note_failure(size);
    return memory;
}
#endif

/* Otherwise a file that we open could take the number of a closed stream, and get its text. These
 * refuse to be read or written, and a command that we start finds them closed as well. */
static void reserve_standard_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", (fd == STDIN_FILENO ? O_WRONLY : O_RDONLY) | O_CLOEXEC);
    }
}

int main(int argc, char **argv)
{
    reserve_standard_streams();
    setlocale(LC_CTYPE, "");
    /* A handler, unlike SIG_IGN, is not inherited by the commands that we start. */
    signal(SIGPIPE, let_the_write_fail);
    signal(SIGXFSZ, let_the_write_fail);
    out_of_memory_catch();
    /* By default the threshold rises, and then a growing history is copied and leaves holes. */
    mallopt(M_MMAP_THRESHOLD, 2 << 20);
    g_autoptr(GError) error = NULL;
    int status = dispatch(argc, argv, &error);
    if (!error)
        stream_flush(stdout, "standard output", &error);
    if (g_error_matches(error, WHYWAIT_ERROR, ERROR_CLOSED_PIPE) && status == EXIT_THRESHOLD)
        return status;
    return error ? print_error(error) : status;
}
