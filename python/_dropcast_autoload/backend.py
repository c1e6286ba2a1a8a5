"""Starts the backend's work in Python, for modules, optimizers and compilers, once it is needed."""

import sys

from _dropcast_autoload import own_operators


def follow_backend() -> None:
    """For when dropcast may have been switched on, or its rules have changed."""
    if not own_operators.exist():
        return
    from _dropcast_autoload import updates
    from _dropcast_autoload.compiled import hook

    updates.apply()
    hook.install()
    if own_operators.call("reports_sites"):
        from _dropcast_autoload import module_tree

        module_tree.start()
    rules = own_operators.call("module_rules")
    if rules or "_dropcast_autoload.module_rules" in sys.modules:
        from _dropcast_autoload import module_rules

        module_rules.put_in_force(rules)
