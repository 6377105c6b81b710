"""Which converter opens which of R's classes."""

import importlib
import re

from rflex.language.scope import Scope
from rflex.model import Components
from rflex.rfiles.objects import RObject

# By the first class alone, since a subclass, such as rlm of lm, may predict otherwise.
CONVERTERS = {
    "lm": "linear.read_lm",
    "mlm": "linear.read_mlm",
    "glm": "linear.read_glm",
    "gam": "additive.read_gam",
    "bam": "additive.read_gam",
    "gamm": "additive.read_gamm",
    "earth": "mars.read_earth",
    "nnet": "neural.read_nnet",
    "multinom": "neural.read_multinom",
    "ppr": "pursuit.read_ppr",
    "rpart": "cart.read_rpart",
    "randomForest": "forest.read_forest",
    "tree": "classic.read_tree",
    "gbm": "boosting.read_gbm",
    "loess": "smoothers.read_loess",
    "smooth.spline": "smoothers.read_spline",
    "train": "wrappers.read_train",
    "model_fit": "wrappers.read_model_fit",
    "workflow": "wrappers.read_workflow",
}


def class_of(model: RObject) -> str:
    """Without the marks of an interface, of parsnip's engine, of a tree that is just a root, and of butcher."""
    classes = [name for name in model.classes if not name.startswith(("butchered_", "_", "singlenode"))]
    return re.sub(r"\.(formula|form|recipe)$", "", classes[0]) if classes else "list"


def read_model(model: RObject, caller: Scope) -> Components:
    if (name := class_of(model)) not in CONVERTERS:
        raise ValueError(
            f"rflex cannot open R's class {name!r}. It opens {', '.join(CONVERTERS)}; "
            "for the components of anything else, save unclass(x) in R"
        )
    is_general = name in ("gam", "bam") and "general.family" in model["family"].classes
    module, _, function = ("general.read_general" if is_general else CONVERTERS[name]).partition(".")
    return getattr(importlib.import_module(f"rflex.rfiles.models.{module}"), function)(model, caller)
