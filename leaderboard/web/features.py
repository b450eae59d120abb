"""Every part of the page."""

import importlib
import pkgutil

from leaderboard import web
from leaderboard.web.feature import Feature


def features() -> list[Feature]:
    modules = map(importlib.import_module, (m.name for m in pkgutil.walk_packages(web.__path__, "leaderboard.web.")))
    return [module.FEATURE for module in modules if hasattr(module, "FEATURE")]
