"""The check that the functions of a fitted gam begin with."""

from typing import Any

from rflex.arguments import require_model


def require_gam(model: Any, function: str) -> None:
    # Imported here, since `import rflex` does not load the model.
    from rflex.additive.model import Gam

    require_model(model, Gam, function, "gam or bam")
