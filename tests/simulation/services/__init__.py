"""The stories of each service, found by themselves.

Each of a module's `STORIES` is a generator that takes the account, a random source and a name, and yields
the seconds to wait between its calls. It yields `LATER` to end a deploy: the first sets things up, the
second is healthy or unsafe, and a third may mend what that did.
"""

import importlib
import pkgutil
from functools import cache

LATER = object()


@cache
def stories():
    modules = [importlib.import_module(f"{__name__}.{each.name}") for each in pkgutil.iter_modules(__path__)]
    return [story for module in modules for story in module.STORIES]
