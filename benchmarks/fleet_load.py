"""A thousand simulated edges against real services, on loopback: ingest, review, releases and unit costs.

python -m benchmarks.fleet_load                      # SQLite and a folder, at 1,000 samples a second
python -m benchmarks.fleet_load --stores seaweed     # PostgreSQL and SeaweedFS, at 300

The edges, the services and the stores all share this machine's cores.
"""

import argparse
import asyncio
import contextlib
import multiprocessing
import resource
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import grpc
import numpy as np
import psutil
import sqlalchemy as sa

from benchmarks import simulated_edges, synthetic
from benchmarks.edge_support import print_table
from benchmarks.simulated_edges import SAMPLE_BYTES, Fleet
from huntaway.client import Client
from huntaway.store.embeddings import embeddings
from huntaway.store.samples import samples
from huntaway.v1 import ingest_pb2, ingest_pb2_grpc, library_pb2, library_pb2_grpc
from huntaway_trainer import backbones
from tests.deployment import Deployment
from tests.servers import S3_SERVERS, Postgres, free_ports
from tests.support import eventually

_LOOK_SECONDS = 1
_SPAWN = multiprocessing.get_context("spawn")


class Discarding(ingest_pb2_grpc.IngestServiceServicer):
    """The same calls, answered at once: what gRPC and the simulated edges cost by themselves."""

    async def UploadSamples(self, request, _):
        stored = ingest_pb2.Receipt(outcome=ingest_pb2.OUTCOME_STORED)
        return ingest_pb2.UploadSamplesResponse(receipts=[stored] * len(request.samples))

    async def ReportEdge(self, *_):
        return ingest_pb2.ReportEdgeResponse(samples_per_minute=1)


def discard(address, listening):
    async def serve():
        server = grpc.aio.server()
        ingest_pb2_grpc.add_IngestServiceServicer_to_server(Discarding(), server)
        server.add_insecure_port(address)
        await server.start()
        listening.set()
        await server.wait_for_termination()

    asyncio.run(serve())


def review(server, truth, seconds):
    """In a process of its own. The milliseconds from each submit to having the next batch and its images."""
    times, some_class, end = [], next(iter(truth.values())), time.monotonic() + seconds
    with Client(server.annotator, server.token, person="reviewer") as client:
        batch, library = client.get_batch(50), client.stub(library_pb2_grpc.LibraryServiceStub)
        while not times or time.monotonic() < end:
            time.sleep(_LOOK_SECONDS)
            chosen = {
                tile.sample_id: truth.get(tile.sample_id, tile.pre_label or some_class)
                for tile in batch.tiles
            }
            began = time.monotonic()
            client.submit(chosen, batch)
            batch = client.get_batch(50)
            library.GetImages(
                library_pb2.GetImagesRequest(sample_ids=[each.sample_id for each in batch.tiles])
            )
            times.append(1_000 * (time.monotonic() - began))
        client.return_batch(batch)
    return times


class Meter:
    """What the servers have used so far. Each is given by name, as the id of its first process."""

    def __init__(self, pids, store=None):
        self._processes, self._store = {name: psutil.Process(pid) for name, pid in pids.items()}, store

    def cpu(self):
        used = Counter()
        for name, first in self._processes.items():
            for process in (first, *first.children(recursive=True)):
                with contextlib.suppress(psutil.NoSuchProcess):
                    used[name] += sum(process.cpu_times()[:4])
        return used

    def memory(self):
        return {name: self._processes[name].memory_info().rss for name in ("selector", "trainer")}

    def count(self, column):
        with self._store.database.reading() as connection:
            return connection.scalar(sa.select(sa.func.count(column.distinct())))

    def records_bytes(self):
        with self._store.database.reading() as connection:
            if connection.dialect.name == "sqlite":
                query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
            else:
                query = "SELECT pg_database_size(current_database())"
            return connection.exec_driver_sql(query).scalar_one()

    async def cost(self, work):
        """What `work` returns, its length in seconds, and each server's CPU seconds during it."""
        began, before = time.monotonic(), self.cpu()
        result = await work
        return result, time.monotonic() - began, self.cpu() - before


async def ingest(fleet, meter, idle, arguments):
    """The rows of the table that both servers have, and each process's CPU seconds for a sample."""

    async def paced():
        # The first fifth lets the queues reach their length, so that the rate is a lasting one.
        await fleet.offer("samples", arguments.rate, arguments.seconds / 5)
        fleet.waits.clear()
        rate = await fleet.offer("samples", arguments.rate, arguments.seconds)
        await fleet.drained()
        return rate

    before = fleet.delivered["samples"]
    rate, seconds, used = await meter.cost(paced())
    each = {
        name: (used[name] - idle[name] * seconds) / (fleet.delivered["samples"] - before) for name in used
    }
    rows = {
        f"Samples a second, of {arguments.rate:,} offered": f"{rate:,.0f}",
        "Seconds to acknowledge, median / p95": "{:.2f} / {:.2f}".format(
            *np.percentile(fleet.waits, [50, 95])
        ),
        "Left in the spools at the end": f"{fleet.behind:,}",
    }
    return rows, each


async def flat_out(fleet, arguments):
    rate = await fleet.flat_out(arguments.seconds / 3)
    await fleet.drained()
    return {"Samples a second, flat out, 8 to a call": f"{rate:,.0f}"}


async def idling(meter, arguments):
    """Each server's CPU seconds a second."""
    _, seconds, used = await meter.cost(asyncio.sleep(arguments.seconds / 3))
    return Counter({name: used[name] / seconds for name in used})


async def against_nothing(arguments, files):
    address, listening = f"127.0.0.1:{free_ports(1)[0]}", _SPAWN.Event()
    server = _SPAWN.Process(target=discard, args=(address, listening), daemon=True)
    server.start()
    try:
        listening.wait()
        fleet, meter = Fleet(arguments.edges, "none", files), Meter({"server": server.pid})
        arguments = argparse.Namespace(**vars(arguments) | {"seconds": arguments.seconds / 3})
        async with fleet.connected(address):
            rows, each = await ingest(fleet, meter, await idling(meter, arguments), arguments)
            return (
                rows | await flat_out(fleet, arguments) | {"Selector's CPU ms a sample": ms(each["server"])}
            )
    finally:
        server.kill()


async def releases(fleet, client, truth):
    """For each of three submits: the seconds to the last edge's having the release, from it and from them."""
    times = []
    for _ in range(3):
        batch = await asyncio.to_thread(client.get_batch, 10)
        before, submitted = fleet.newest.number, time.time()
        await asyncio.to_thread(
            client.submit, {each.sample_id: truth[each.sample_id] for each in batch.tiles}, batch
        )
        await fleet.until(lambda edge, before=before: edge.release > before)
        release = fleet.newest
        last = max(min(at for number, at in edge.adopted.items() if number > before) for edge in fleet.edges)
        times.append((last - release.created.ToMilliseconds() / 1_000, last - submitted))
    return np.max(times, axis=0)


async def against_huntaway(arguments, files, deployment, meter, truth):
    server, fleet = deployment.server(), Fleet(arguments.edges, deployment.token, files)
    results, costs = {}, {}
    with Client(server.annotator, server.token, person="reviewer") as client:
        eventually(lambda: client.status().release, seconds=600)
        client.return_batch(client.get_batch())
        alone, memory_alone = await idling(meter, arguments), meter.memory()
        async with fleet.connected(server.selector, server.trainer):
            idle, memory = await idling(meter, arguments), meter.memory()
            costs["connected edge, each second"] = {
                name: (idle[name] - alone[name]) / arguments.edges for name in idle
            }
            results["Memory for a connected edge, selector / trainer"] = " / ".join(
                f"{(memory[name] - memory_alone[name]) / arguments.edges / 1_000:.0f} kB" for name in memory
            )
            from_release, from_submit = await releases(fleet, client, truth)
            results[f"A release of {fleet.newest.head.size / 1_000:,.0f} kB on every edge, slowest of 3"] = (
                f"{from_release:.1f} s after it was made, {from_submit:.1f} s after the submit"
            )

            size = meter.records_bytes()
            _, seconds, used = await meter.cost(
                fleet.offer("sightings", arguments.rate, arguments.seconds / 3)
            )
            count = fleet.delivered["sightings"]
            costs["sighting"] = {name: (used[name] - idle[name] * seconds) / count for name in used}
            results["Records for a sighting"] = f"{(meter.records_bytes() - size) / count:,.0f} bytes"

            budget = fleet.edges[0].budget
            with ProcessPoolExecutor(1, _SPAWN) as person:
                load = asyncio.create_task(fleet.offer("samples", arguments.rate / 3, 3_600))
                times = await asyncio.wrap_future(
                    person.submit(review, server, truth, arguments.seconds * 1.5)
                )
                load.cancel()
            results[f"Submit to next batch of 50, at {arguments.rate / 3:,.0f} samples a second"] = (
                "median {:.0f} ms, p95 {:.0f} ms".format(*np.percentile(times, [50, 95]))
                + f", of {len(times)}"
            )

            size, stored, memory = meter.records_bytes(), fleet.delivered["samples"], meter.memory()
            rows, costs["sample"] = await ingest(fleet, meter, idle, arguments)
            del costs["sample"]["trainer"]  # which embeds with whatever is left
            rows |= await flat_out(fleet, arguments)
            stored = fleet.delivered["samples"] - stored
            results["Stored for a sample, before embedding"] = (
                f"{SAMPLE_BYTES:,} bytes of file, {(meter.records_bytes() - size) / stored:,.0f} of records"
            )
            results["An edge's budget a minute, before and under overload"] = (
                f"{budget:g}, {fleet.edges[0].budget:.2g}"
            )
            for name, after in meter.memory().items():
                results[f"The {name}'s memory, before and after {stored:,} more samples"] = (
                    f"{memory[name] >> 20} MB, {after >> 20} MB"
                )
            alive = sum(edge.alive for edge in (await asyncio.to_thread(client.status)).edges)
            results["Edges alive at the end; calls refused"] = f"{alive:,}; {fleet.failures.total():,}"

        embedded = meter.count(embeddings.c.sample_id)
        _, _, used = await meter.cost(asyncio.sleep(arguments.seconds / 3))
        embedded = meter.count(embeddings.c.sample_id) - embedded
        costs["sample embedded"] = {
            name: used[name] / max(embedded, 1) for name in used if name != "selector"
        }
    assert meter.count(samples.c.id) == len(truth) + fleet.delivered["samples"]
    return rows | {"Selector's CPU ms a sample": ms(costs["sample"]["selector"])}, results, costs


def ms(seconds):
    return f"{1_000 * max(seconds, 0):.2f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stores", choices=["embedded", *S3_SERVERS], default="embedded")
    parser.add_argument("--edges", type=int, default=1_000)
    parser.add_argument("--rate", type=int, help="samples a second (default: 1,050, or 315 with PostgreSQL)")
    parser.add_argument("--seconds", type=float, default=24, help="of paced ingest; other parts are in step")
    parser.add_argument("--samples", type=int, default=10_000, help="in the task at first, a tenth labelled")
    parser.add_argument("--backbone", action="append", default=[])
    arguments = parser.parse_args()
    arguments.rate = arguments.rate or (1_050 if arguments.stores == "embedded" else 315)
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    files, prepared = simulated_edges.pictures(), backbones.prepare(arguments.backbone)

    discarded = asyncio.run(against_nothing(arguments, files))
    with contextlib.ExitStack() as stack:
        folder, servers = Path(stack.enter_context(tempfile.TemporaryDirectory())), {}
        if arguments.stores != "embedded":
            servers["PostgreSQL"] = stack.enter_context(Postgres())
            servers["S3"] = stack.enter_context(S3_SERVERS[arguments.stores]())
        stores = {name: value for server in servers.values() for name, value in server.fresh().items()}
        # Nothing is to be shed, so that every acknowledged sample can be counted at the end.
        deployment = Deployment(folder, stores | {"HUNTAWAY_POOL_LIMIT": str(10**9)}, arguments.backbone)
        truth = synthetic.fill(
            deployment.home, arguments.samples, arguments.samples // 10, 10, prepared, stores
        )
        stack.enter_context(deployment)
        servers |= {"selector": deployment.selectors[0], "trainer": deployment.trainer}
        meter = Meter(
            {name: each.process.pid for name, each in servers.items()},
            stack.enter_context(deployment.store()),
        )
        stored, results, costs = asyncio.run(against_huntaway(arguments, files, deployment, meter, truth))

    results["Embeddings for a sample"] = f"{2 * sum(sum(each.view_widths) for each in prepared):,} bytes"
    print(f"{arguments.edges:,} edges, {arguments.stores} stores, {psutil.cpu_count()} cores\n")
    print_table(
        ("", "Huntaway", "Discarding server"), *((row, stored[row], discarded[row]) for row in stored)
    )
    print_table(("", "Measured"), *results.items())
    print_table(
        ("CPU ms for a", *servers),
        *(
            (unit, *(ms(each[name]) if name in each else "" for name in servers))
            for unit, each in costs.items()
        ),
    )


if __name__ == "__main__":
    main()
