#include "event/own_frame.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#define LIBC "/usr/lib/x86_64-linux-gnu/libc.so.6"

/* The frames are outermost first. */
static const char *own_of(const Frame *frames, size_t count)
{
    StackTable *table = stack_table_new();
    StackId stack = stack_root(table, "a test");
    for (size_t i = 0; i < count; i++)
        stack = stack_push(table, stack, &frames[i]);
    StackId own = stack_own_frame(table, stack);
    const char *function = own ? stack_frame(table, own).function : "none";
    stack_table_free(table);
    return function;
}

#define OWN(...) own_of((Frame[]){__VA_ARGS__}, G_N_ELEMENTS(((Frame[]){__VA_ARGS__})))
#define PYTHON(name, path)                                                                         \
    {                                                                                              \
        name, .language = LANGUAGE_PYTHON, .file = (path)                                          \
    }

static void libraries_and_the_kernel_are_passed_over(G_GNUC_UNUSED void **state)
{
    assert_string_equal(OWN({"main", "/app"}, {"Cache::get", "/app"}, {NULL, "/app"},
                            {"std::mutex::lock", "/app"}, {"lock_wait", LIBC},
                            {"schedule", .kernel = true}),
                        "Cache::get");
    assert_string_equal(OWN({"copy", "/app"}, {"memcpy", "/app", .file = "/usr/include/bits/s.h"}),
                        "copy");
    assert_string_equal(OWN({"pg_sleep", "/app"}, {"WaitLatch", "/app"}), "pg_sleep");
    assert_string_equal(OWN({"_start", "/app"}, {"nanosleep", LIBC}), "none");
}

static void a_script_goes_before_its_packages_and_their_native_code(G_GNUC_UNUSED void **state)
{
    Frame package = PYTHON("execute", "/usr/lib/python3/dist-packages/orm.py");
    Frame library = PYTHON("wait", "/usr/lib/python3.11/threading.py");
    Frame native = {"sqlite3_step", "/usr/lib/libsqlite3.so.0"};
    assert_string_equal(OWN(PYTHON("save", "/srv/app.py"), package, library, native), "save");
    assert_string_equal(OWN(package, library, native), "execute");
    assert_string_equal(OWN({"take_gil", "/usr/bin/python3.11"}, library), "none");
}

static void a_native_program_goes_before_the_libraries_that_it_uses(G_GNUC_UNUSED void **state)
{
    Frame library = {"pqSocketCheck", "/usr/lib/x86_64-linux-gnu/libpq.so.5"};
    assert_string_equal(OWN({"load_orders", "/srv/app"}, library, {"poll", LIBC}), "load_orders");
    assert_string_equal(OWN({"main", "/usr/bin/psql"}, library, {"poll", LIBC}), "pqSocketCheck");
    assert_string_equal(OWN({"app::save", "/app"}, {"<tokio::sync::Mutex<T>>::lock", "/app"},
                            {"get", "/app", .file = "/home/a/.cargo/registry/src/lru/lib.rs"}),
                        "app::save");
}

static void a_rust_method_belongs_to_its_crate(G_GNUC_UNUSED void **state)
{
    assert_string_equal(OWN({"<app::Row as core::fmt::Display>::fmt", "/app"},
                            {"<&mut W as core::fmt::Write>::write_str", "/app"},
                            {"<hashbrown::raw::RawTableInner>::find", "/app"},
                            {"<[u8]>::fill", "/app"}),
                        "<app::Row as core::fmt::Display>::fmt");
    assert_string_equal(OWN({"main", "/app"}, {"<u64 as app::Key>::hash", "/app"}),
                        "<u64 as app::Key>::hash");
}

static void a_comprehension_belongs_to_the_function_around_it(G_GNUC_UNUSED void **state)
{
    Frame generator = PYTHON("crunch.<locals>.<genexpr>", "app.py");
    Frame sum = {"builtin_sum", "/usr/bin/python3.11"};
    assert_string_equal(OWN(PYTHON("crunch", "app.py"), sum, generator), "crunch");
    assert_string_equal(OWN(PYTHON("consume", "app.py"), sum, generator), generator.function);
}

static void standard_packages_are_known_by_name(G_GNUC_UNUSED void **state)
{
    assert_string_equal(OWN({"App.run", .language = LANGUAGE_JAVA},
                            {"org.postgresql.PGStream.read", .language = LANGUAGE_JAVA},
                            {"java.lang.Object.wait", .language = LANGUAGE_JAVA}),
                        "App.run");
    assert_string_equal(OWN({"netbox/store.Get", .language = LANGUAGE_GO},
                            {"net/http.(*Client).Do", .language = LANGUAGE_GO},
                            {"runtime.futex", .language = LANGUAGE_GO}),
                        "netbox/store.Get");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(libraries_and_the_kernel_are_passed_over),
        cmocka_unit_test(a_script_goes_before_its_packages_and_their_native_code),
        cmocka_unit_test(a_native_program_goes_before_the_libraries_that_it_uses),
        cmocka_unit_test(a_rust_method_belongs_to_its_crate),
        cmocka_unit_test(a_comprehension_belongs_to_the_function_around_it),
        cmocka_unit_test(standard_packages_are_known_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
