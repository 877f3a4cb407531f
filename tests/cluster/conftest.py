import pytest

from tests.cluster.control_plane import MANIFESTS, ControlPlane


@pytest.fixture(scope="package")
def kube(tmp_path_factory):
    """With the plain install in the namespace `huntaway`, and two nodes, one of them labelled for an edge."""
    with ControlPlane(tmp_path_factory.mktemp("kubernetes")) as plane:
        plane.start()
        plane.add_node("barn", {"huntaway/edge": "true"})
        plane.add_node("office", {})
        plane.apply(MANIFESTS)
        yield plane
