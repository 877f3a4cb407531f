"""Renaming, moving and deleting edges, and the sources of the client's task."""

from collections.abc import Sequence

from huntaway.client.session import Session
from huntaway.errors import InvalidInput, NotFound
from huntaway.v1 import fleet_pb2 as pb
from huntaway.v1.fleet_pb2_grpc import FleetServiceStub


class Fleet:
    """The methods that change something take ids, which `edge` and `source` find."""

    def __init__(self, client: Session) -> None:
        self._call, self._task = client.call, client.task
        self._service = client.stub(FleetServiceStub)

    def edges(self) -> Sequence[pb.EdgeRecord]:
        return self._call(self._service.ListEdges, pb.ListEdgesRequest()).edges

    def edge(self, name: str) -> pb.EdgeRecord:
        for edge in self.edges():
            if edge.name == name:
                return edge
        raise NotFound(f"There is no edge {name!r}. `huntaway edges` lists them.")

    def rename_edge(self, edge_id: int, name: str) -> None:
        self._call(self._service.RenameEdge, pb.RenameEdgeRequest(edge_id=edge_id, name=name))

    def delete_edge(self, edge_id: int) -> None:
        """Its sources keep their history."""
        self._call(self._service.DeleteEdge, pb.DeleteEdgeRequest(edge_id=edge_id))

    def sources(self) -> Sequence[pb.Source]:
        return self._call(self._service.ListSources, pb.ListSourcesRequest(task=self._task)).sources

    def source(self, name: str) -> pb.Source:
        """The only one with this name, or else the one with this id."""
        every = self.sources()
        found = [each for each in every if each.name == name] or [
            each for each in every if str(each.id) == name
        ]
        if not found:
            raise NotFound(f"The task {self._task!r} has no source {name!r}. `huntaway sources` lists them.")
        if len(found) > 1:
            ids = ", ".join(f"{each.id} on {each.edge or 'no edge'}" for each in found[:10])
            raise InvalidInput(f"Several sources are called {name!r}. Give the id of one: {ids}.")
        return found[0]

    def rename_source(self, source_id: int, name: str, merge: bool = False) -> None:
        """With `merge`, it takes in the history of a source that has this name on its edge."""
        request = pb.RenameSourceRequest(task=self._task, source_id=source_id, name=name, merge=merge)
        self._call(self._service.RenameSource, request)

    def move_source(self, source_id: int, edge_id: int, merge: bool = False) -> None:
        """With `merge`, it takes in the history of a source that has its name on that edge."""
        request = pb.MoveSourceRequest(task=self._task, source_id=source_id, edge_id=edge_id, merge=merge)
        self._call(self._service.MoveSource, request)

    def delete_source(self, source_id: int) -> None:
        """With its sightings and outages. Its samples and their labels stay."""
        self._call(self._service.DeleteSource, pb.DeleteSourceRequest(task=self._task, source_id=source_id))
