"""The PCA stage: components, how many are real, how sure each is, and which rows lie far from them."""

from collections.abc import Iterator

from screeline.errors import InputError, SpecError
from screeline.inputs.dataset import Dataset
from screeline.model.component_labels import component_label_tables
from screeline.model.component_tables import component_tables
from screeline.model.components import Components, ComponentsFit
from screeline.model.imputer import Filled
from screeline.model.outlier_reasons import outlier_reasons
from screeline.model.points import Coordinates
from screeline.model.row_totals import ONLY_SIZE
from screeline.model.stored import StoredRun
from screeline.schemas.notice import Notice
from screeline.schemas.spec import Spec
from screeline.tasks.stage import Outcome, stage


@stage("pca")
def fit_pca(filled: Filled, spec: Spec, earlier: StoredRun | None = None) -> Outcome[Coordinates]:
    """Fit the components, keeping the signs of an earlier run, and place the rows on them."""
    count = _component_count(filled, spec)
    earlier_loadings = earlier.loadings(filled.matrix.transform.features) if earlier else None
    components, fit = Components.fit(filled, count, spec, earlier_loadings)
    if earlier and earlier.components and earlier_loadings is not None:
        components = components.rotated_like(earlier_loadings, earlier.components.rotation)
    projection = components.project(filled.values, filled.matrix.values)
    points = Coordinates(filled, components, projection)
    resolved = {"pca.components": count} if count != spec.pca.components else {}
    if "pca" not in spec.stages:
        return Outcome(points, components.tables(), resolved=resolved)
    notices = list(_reading_notices(components, fit, spec))
    if components.retained == count < min(len(filled.values) - 1, len(components.center)):
        message = f"All {count} components that were computed are retained. Raise pca.components to look for more."
        notices.append(Notice("all_components_retained", message))
    return Outcome(points, component_tables(filled, components, fit, projection, spec), notices, resolved)


@stage("interpret")
def interpret_pca(dataset: Dataset, points: Coordinates) -> Outcome[None]:
    """Set the user's labels against the components, and say which cells make each outlier odd."""
    return Outcome(None, {**component_label_tables(dataset, points), **outlier_reasons(dataset, points)})


def _reading_notices(components: Components, fit: ComponentsFit, spec: Spec) -> Iterator[Notice]:
    if spec.pca.rotation != "none" and (not components.rotation or len(components.rotation.weights) < 2):
        message = "Rotation needs two components or more. To rotate more than are retained, set pca.components."
        yield Notice("nothing_to_rotate", message)
    if components.retained and abs(fit.total_correlations[0]) >= ONLY_SIZE:
        message = (
            f"PC1 measures little but each row's total (r = {abs(fit.total_correlations[0]):.2f}). "
            "To compare rows by their shares instead, set normalize: total."
        )
        yield Notice("size_component", message)


def _component_count(filled: Filled, spec: Spec) -> int:
    n, q = filled.values.shape
    most = min(n - 1, q)
    if most < 1:
        raise InputError("Principal components need at least two rows.")
    limit = f"a table of {n:,} rows and {q:,} fitted columns has only {most:,}"
    wanted = [spec.pca.components]
    for name in ("pca", "kmeans", "hierarchy"):
        section = getattr(spec, name)
        if section.asked("components") and section.components and (name == "pca" or name in spec.stages):
            if section.components > most:
                raise SpecError(f"{name}.components is {section.components}, but {limit}. Ask for {most} or fewer.")
            wanted.append(section.components)
    return min(max(wanted), most)
