"""The PCA stage: components, how many are real, how sure each is, and which rows lie far from them."""

from screeline.errors import InputError, SpecError
from screeline.model.component_tables import component_tables
from screeline.model.components import Components
from screeline.model.imputer import Filled
from screeline.model.points import Coordinates
from screeline.model.stored import StoredRun
from screeline.schemas.notice import Notice
from screeline.schemas.spec import Spec
from screeline.tasks.stage import Outcome, stage


@stage("pca")
def fit_pca(filled: Filled, spec: Spec, earlier: StoredRun | None = None) -> Outcome[Coordinates]:
    """Fit the components, keeping the signs of an earlier run, and place the rows on them."""
    count, notices = _component_count(filled, spec)
    earlier_loadings = earlier.loadings(filled.matrix.transform.features) if earlier else None
    components, fit = Components.fit(filled, count, spec, earlier_loadings)
    projection = components.project(filled.values)
    points = Coordinates(filled, components, projection)
    resolved = {"pca.components": count} if count != spec.pca.components else {}
    if "pca" not in spec.stages:
        return Outcome(points, components.tables(), resolved=resolved)
    if components.retained == count < min(len(filled.values) - 1, len(components.center)):
        message = f"All {count} components that were computed are retained. Raise pca.components to look for more."
        notices.append(Notice("all_components_retained", message))
    return Outcome(points, component_tables(filled, components, fit, projection, spec), notices, resolved)


def _component_count(filled: Filled, spec: Spec) -> tuple[int, list[Notice]]:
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
    if max(wanted) <= most:
        return max(wanted), []
    return most, [Notice("pca_components_trimmed", f"pca.components is {most}, not {spec.pca.components}: {limit}.")]
