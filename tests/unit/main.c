// `unit_tests GROUP [PATTERN]` runs a group's tests, or those whose names match a pattern.
#include "tests/unit/trial.h"
#include "worker/builtins.h"

int main(int count, char **arguments) {
    enum { EXIT_SKIPPED = 77 };
#define LIST_GROUP(name) {#name, run_##name##_tests},
    static const struct {
        const char *name;
        int (*run)(void);
    } groups[] = {TEST_GROUPS(LIST_GROUP)};
    if (xl_register_builtins() != XL_OK || register_test_layers() != XL_OK) {
        print_error("%s\n", xl_error_message());
        return XL_FAILED;
    }
    if (count > 2)
        cmocka_set_test_filter(arguments[2]);
    for (int i = 0; i < XL_COUNT_OF(groups) && count > 1; i++)
        if (strcmp(groups[i].name, arguments[1]) == 0) {
            const int failures = groups[i].run();
            return failures == SKIPPED ? EXIT_SKIPPED : failures > 0;
        }
#define NAME_GROUP(name) " " #name
    print_error("usage: unit_tests GROUP [PATTERN]\ngroups:" TEST_GROUPS(NAME_GROUP) "\n");
    return XL_BAD_INPUT;
}
