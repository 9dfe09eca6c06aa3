"""Makes Python import from the copy what an editable install would import from the project."""
import importlib.machinery
import importlib.util
import os
import sys

PROJECT, COPY = os.environ.get("OPENCODE_LSP_PROJECT"), os.environ.get("OPENCODE_LSP_COPY")


def moved(path):
    real = os.path.realpath(path) + os.sep
    if not real.startswith(PROJECT + os.sep) or real.startswith(COPY + os.sep):
        return path
    return COPY + real[len(PROJECT):-1]


class Redirect:
    """Moves what the other finders find, as some installs add a finder rather than a path."""

    @classmethod
    def find_spec(cls, name, path=None, target=None):
        path = path and [moved(folder) for folder in path]
        for finder in sys.meta_path:
            spec = finder is not cls and hasattr(finder, "find_spec") and finder.find_spec(name, path, target)
            if spec and spec.has_location and moved(spec.origin) != spec.origin:
                return importlib.util.spec_from_file_location(name, moved(spec.origin))
            if spec:
                return spec
        return None


HERE = os.path.dirname(__file__)
sys.path[:] = [folder for folder in sys.path if folder != HERE]
if PROJECT and COPY:
    sys.path[:] = [moved(folder) for folder in sys.path]
    sys.meta_path.insert(0, Redirect)

# This file stands in front of the system's own.
own = importlib.machinery.PathFinder.find_spec("sitecustomize")
if own:
    own.loader.exec_module(importlib.util.module_from_spec(own))
