"""The vignettes and the notebook experience, in a real IPython kernel."""

import nbformat
import pytest

from vignettes.render import FOLDER, VIGNETTES, execute, render


@pytest.mark.parametrize("vignette", VIGNETTES, ids=[path.stem for path in VIGNETTES])
def test_vignette_gives_its_rendered_page(vignette):
    page, figures = render(vignette)
    stored = (FOLDER / "rendered" / f"{vignette.stem}.md").read_text(encoding="utf-8")
    assert set(figures) == {path.name for path in (FOLDER / "rendered").glob(f"{vignette.stem}-*.png")}
    assert page == stored


def test_a_notebook_shows_rs_text_one_figure_and_completions():
    sources = [
        "from rflex import *\nozone = data('ozone')",
        "fit = lm('upo3 ~ sbtp', ozone.head(99), weights=1 / ozone.hmdt.head(99).to_numpy())\nfit",
        "smooth = gam('upo3 ~ s(vdht) + s(wdsp) + s(hmdt) + s(sbtp)', ozone)\nsummary(smooth)",
        "plot(smooth, pages=1)",
        "anova(fit)",
        "tree = rpart('upo3 ~ .', ozone)\nplot(tree)\ntext(tree)",
        "plot(tree, uniform=True)",
        "text(tree)",
        "text(tree, use_n=True)\nprint(len(text(tree).texts) // len(tree.frame))",
        "partialPlot(randomForest('upo3 ~ .', ozone, ntree=5), ozone, 'sbtp')",
        "print([get_ipython().kernel.do_complete(typed, 8)['matches'] for typed in ('tree.cpt', 'smooth.g')])",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    execute(notebook)
    _, call, summary, plot, anova, tree, bare, labelled, again, partial, completions = (
        cell.outputs for cell in notebook.cells
    )

    assert "lm(formula = upo3 ~ sbtp, data = ozone.head(99), weights = 1/" in call[0].data["text/plain"]
    assert summary[0].data["text/plain"].rstrip().endswith("GCV = 20.318  Scale est. = 19.72     n = 330")
    assert list(anova[0].data) == ["text/plain"]
    assert anova[0].data["text/plain"].startswith("Analysis of Variance Table")
    for outputs in (plot, tree, bare, labelled, partial):
        assert ["image/png" in output.get("data", {}) for output in outputs] == [True]
    assert labelled[0].data["image/png"] != bare[0].data["image/png"]
    assert again[0].text == "2\n", "the labels of the cell before are gone"
    assert "cptable" in completions[0].text
    assert "gcv_ubre" in completions[0].text
