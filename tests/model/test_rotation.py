"""The figures are from R 4.3.3: `varimax` and `promax`, with their defaults, on `prcomp`'s loadings times `sdev`."""

import numpy as np
import polars as pl
import pytest

import screeline
from screeline.report.findings import findings
from tests.checks import notices

ARRESTS = {
    "varimax": [
        [0.938957783, 0.920055894, 0.072228737, 0.726870052],
        [-0.061154955, 0.178919070, 0.969908835, 0.481487271],
    ],
    "promax": [
        [0.999471274, 0.930415417, -0.122801764, 0.665364923],
        [-0.237968933, 0.018760472, 1.009746511, 0.373607465],
    ],
}
BOSTON = {  # crim, rm and ptratio, in R's order of components
    "varimax": [
        [0.128855389, -0.211924912, 0.771129892, -0.001373816],
        [-0.117774238, 0.886279313, -0.031860832, 0.135269585],
        [0.084455305, -0.275221901, 0.285115761, -0.871241246],
    ],
    "promax": [
        [-0.123960177, -0.085310849, 0.832372694, 0.051199031],
        [0.076580487, 1.009195146, 0.214111598, 0.041414867],
        [-0.092717901, -0.110730869, 0.293966517, -0.862069327],
    ],
}


def rotated(table, rotation, **pca):
    return screeline.analyze(table, stages=["pca"], pca={"rotation": rotation, **pca})


def wide(run, name, column):
    """Components across."""
    table = run.table(name)
    return table[column].to_numpy().reshape(table["component"].max(), -1).T


def questionnaire(seed=0):
    """Three traits of equal strength, with four items each."""
    rng = np.random.default_rng(seed)
    traits = rng.normal(size=(600, 3)) + 0.4 * rng.normal(size=(600, 1))
    names = [f"{trait}{item}" for trait in "abc" for item in range(4)]
    return pl.DataFrame(traits.repeat(4, axis=1) + 0.8 * rng.normal(size=(600, 12)), names)


@pytest.mark.parametrize("rotation", ["varimax", "promax"])
def test_rotated_loadings_equal_rs(data, rotation):
    run = rotated(data / "usarrests.csv", rotation, components=2)
    assert wide(run, "pca_rotated_loadings", "loading") == pytest.approx(np.transpose(ARRESTS[rotation]), abs=1e-8)

    boston = pl.read_csv(data / "boston.csv", infer_schema_length=None).drop("chas")
    ours = wide(rotated(boston, rotation, components=4), "pca_rotated_loadings", "loading")[[0, 4, 9]]
    theirs = np.array(BOSTON[rotation])
    ours, theirs = (one[:, np.argsort(np.abs(one[0]))] for one in (ours, theirs))
    assert ours * np.sign(ours[0]) == pytest.approx(theirs * np.sign(theirs[0]), abs=1e-8)


def test_promax_scores_and_their_correlation_equal_rs(data):
    run = rotated(data / "usarrests.csv", "promax", components=2)
    scores = wide(run, "pca_rotated_scores", "score")
    assert scores[:2].ravel() == pytest.approx([0.8589205904, -0.6036955618, 1.4435138080, -0.2148366995])
    assert wide(run, "pca_rotated_correlations", "correlation") == pytest.approx(np.corrcoef(scores.T))
    assert np.corrcoef(scores.T)[0, 1] == pytest.approx(0.3577786881)


@pytest.mark.parametrize("rotation", ["varimax", "promax"])
def test_rotation_puts_items_on_their_trait_and_keeps_what_the_components_hold(rotation):
    run = rotated(questionnaire(), rotation)
    loadings, scores = wide(run, "pca_rotated_loadings", "loading"), wide(run, "pca_rotated_scores", "score")
    assert sorted(np.abs(loadings).argmax(axis=1).reshape(3, 4).tolist()) == [[0] * 4, [1] * 4, [2] * 4]
    plain = wide(run, "pca_scores", "score")[:, :3] @ wide(run, "pca_loadings", "loading")[:, :3].T
    assert scores @ loadings.T == pytest.approx(plain)
    variance = run.table("pca_rotated_variance")
    assert variance["variance"].is_sorted(descending=True)
    assert variance["cumulative_pve"][-1] == pytest.approx(run.table("pca_variance")["cumulative_pve"][2])


def test_the_summary_and_the_figures_describe_the_rotated_components():
    run = rotated(questionnaire(), "varimax")
    text = next(finding.text for finding in findings(run.tables) if finding.topic == "Components")
    described = [part.partition("): ")[2].rstrip(". ").split(", ") for part in text.split("RC")[1:]]
    assert sorted("".join(name[0] for name in names) for names in described) == ["aaa", "bbb", "ccc"]
    assert "RC2 (" in run.chart("biplot").to_json()
    assert "Loading on RC3" in run.chart("loadings", component=3).to_json()


def test_a_rotated_component_keeps_its_sign_in_a_series(tmp_path):
    rng = np.random.default_rng(0)
    traits = rng.normal(size=(500, 2))

    def first_item(noise):
        items = traits.repeat(3, axis=1) * [1, -1, 1, 1, 1, 1] + rng.normal(size=(500, 6)) * [*noise, 1, 1, 1, 1]
        run = screeline.analyze(items, name="weekly", out=tmp_path, stages=["pca"], pca={"rotation": "varimax"})
        return wide(run, "pca_rotated_loadings", "loading")[0, 0]

    assert first_item([0.1, 0.7]) > 0.8
    assert first_item([0.7, 0.1]) > 0.8  # by itself, this run would make the second item positive


def test_with_nothing_retained_there_is_nothing_to_rotate_and_a_notice_says_so():
    run = rotated(np.random.default_rng(0).normal(size=(200, 5)), "promax")
    assert run.table("pca_rotated_loadings").is_empty()
    assert "Rotation needs two components" in notices(run)
