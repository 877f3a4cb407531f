"""From one source's tracks to its sightings and samples."""

import contextlib
import logging
import time
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from huntaway import thumbnails
from huntaway.rules import conditions
from huntaway.v1.rules_pb2 import ActiveRule
from huntaway_edge.identities import digest
from huntaway_edge.metrics import Metrics
from huntaway_edge.outputs.output import Output
from huntaway_edge.readings import Reading
from huntaway_edge.releases.follower import Follower
from huntaway_edge.releases.model import Opinion
from huntaway_edge.sightings import Sighting
from huntaway_edge.sources.catalogue import Source
from huntaway_edge.stills.bursts import Burst
from huntaway_edge.stills.search import Find, Search
from huntaway_edge.uplink.spool import Spool
from huntaway_edge.uplink.uplink import Uplink
from huntaway_edge.vision.boxes import Box
from huntaway_edge.vision.crops import Crop
from huntaway_edge.vision.tracks import Track

log = logging.getLogger(__name__)

# A label is stable when two reviews running agree on it.
_REVIEW_SECONDS = 0.3
# Once it has gone out, only a correction is looked for, and less often.
_LATER_REVIEW_SECONDS = 3
# When an object in view for this long does what a rule waits for, the label that it has then will do.
_SETTLED_SECONDS = 1
# The sample of an object that stays is not held back until it leaves.
_SAMPLE_SECONDS = 10
# Someone who has asked for the camera's picture is taken to be looking for this long.
_VIEWING_SECONDS = 5


@dataclass
class _Case:
    id: str
    review_due: float
    path: str | None
    reviewed: Opinion | None = None
    announced: Opinion | None = None
    offered: bool = False
    sampled: bool = False  # a crop of it has been forwarded
    moves_announced: int = 0  # crossings made and zones entered
    # The ids of the rules whose conditions its route has met, and of those for which it has been sent.
    reached: set[int] = field(default_factory=set)
    sent_for: set[int] = field(default_factory=set)


class Reporter:
    def __init__(
        self,
        source: Source,
        follower: Follower,
        outputs: Sequence[Output],
        provisional: bool,
        uplink: Uplink | None,
        metrics: Metrics,
    ) -> None:
        """`provisional` says whether anything wants labels early, which costs more embeddings."""
        self._source = source
        self._follower = follower
        self._outputs = outputs
        self._provisional = provisional
        self._uplink = uplink
        self._forwarder = uplink.forwarder() if uplink else None
        self._metrics = metrics
        self._began = self._viewed_until = time.monotonic()
        self._warned_of_crowds = False
        self._reading: Reading | None = None
        self._cases: dict[Track, _Case] = {}
        self._last_answer: tuple[Sequence[Crop], Opinion] | None = None

    @contextlib.contextmanager
    def reading(self, identity: str, path: str | None) -> Iterator[Reading]:
        """What ends within the block is of this file. A camera has no path, and nothing is said of it."""
        reading = Reading.of(self._source, identity, path or "")
        self._reading = reading if path else None
        try:
            yield reading
        finally:
            self._reading = None
            if path and self._uplink and (message := reading.as_message()):
                self._uplink.spool.put(message)

    def update(self, tracks: Sequence[Track], footage: str, path: str | None = None) -> None:
        """Take the open tracks; any others have ended. `footage` is an identity, and `path` its file's."""
        for track in tracks:
            if track.predecessor in self._cases:
                self._cases[track] = self._cases.pop(track.predecessor)
            if track.confirmed and track not in self._cases:
                self._cases[track] = _Case(digest(footage, track.start, track.first_box), track.end, path)
        for track, case in list(self._cases.items()):
            if track in tracks and not track.over:
                self._attend(track, case)
            else:
                del self._cases[track]
                sighting = self._sighting(track, case, final=True)
                self._last_answer = track.crops.best(), sighting.opinion
                self._conclude(sighting, track.crops.best(), case)

    def answer_outdated(self) -> bool:
        """True, once, when a new release would give the last sighting another label."""
        if self._last_answer is None or self._last_answer[1].release == self._follower.release:
            return False
        crops, old = self._last_answer
        new = self._follower.judge(crops)
        self._last_answer = crops, new
        return (new.class_id, new.label) != (old.class_id, old.label)

    def burst(self, burst: Burst, search: Search) -> dict[Find, str]:
        """Report each of its objects. Returns their best views, and what they seem to be."""
        source, first, labels = self._source, burst.shots[0].image, {}
        identity, objects = source.identity(first.identity, first.path), burst.objects(search)
        stills = burst.empty(finds[0] for finds in objects)
        self._metrics.set_aside.labels(source.name).inc(sum(stills.values()))
        with self.reading(identity, first.path) as reading:
            for number, finds in enumerate(objects):
                crops, best = [*map(search.crop, finds)], finds[0]
                route = burst.route(search, best if len(objects) > 1 else None)
                sighting = Sighting(
                    digest(identity, number) if number else identity,
                    source.task,
                    source.name,
                    first.crop.time,
                    0,
                    burst.seconds[-1],
                    crops[0].box,
                    self._opinion(crops, best.kind),
                    best.image.path,
                    crossings=route.crossings(final=True),
                    zones=route.zones,
                    kind=best.kind,
                    stills=stills if len(stills) > 1 else {},
                    crop=crops[0] if source.settings.thumbnails else None,
                )
                self._conclude(sighting, crops, _Case(sighting.id, 0, sighting.path))
                labels[best] = sighting.opinion.label or "object"
            reading.began, reading.seconds = first.crop.time, burst.seconds[-1]
        return labels

    def part(self, crop: Crop, number: str) -> Sighting:
        """Report what a trigger asked about. `number` is the line's own for it."""
        source, seconds = self._source, time.monotonic() - self._began
        sighting = Sighting(
            uuid.uuid4().hex,
            source.task,
            source.name,
            crop.time,
            seconds,
            seconds,
            crop.box,
            self._follower.judge([crop]),
            crop=crop if source.settings.thumbnails else None,
            part=number,
        )
        self._conclude(sighting, [crop], _Case(sighting.id, 0, None))
        return sighting

    def viewed(self) -> None:
        """Someone is looking at the boxes, so objects are worth labelling while they are still in view."""
        self._viewed_until = time.monotonic() + _VIEWING_SECONDS

    def labels(self) -> dict[Box, str]:
        """Where each open sighting is now, and what it seems to be."""
        return {
            track.box: (case.reviewed and case.reviewed.label) or track.kind or "object"
            for track, case in self._cases.items()
        }

    def _attend(self, track: Track, case: _Case) -> None:
        moves = len(track.route.crossings(final=False)) + len(track.route.zones) if track.route else 0
        moved, case.moves_announced = moves > case.moves_announced, moves
        rules, due = self._rules_waiting(track, case), track.end >= case.review_due
        reached = {rule.id for rule in rules} - case.reached
        case.reached |= reached
        viewed = time.monotonic() < self._viewed_until
        if (self._provisional and (moved or due)) or reached or ((rules or viewed) and due):
            sighting = self._sighting(track, case)
            opinion = sighting.opinion
            stable = case.reviewed and case.reviewed.label == opinion.label
            relabelled = stable and not (case.announced and case.announced.label == opinion.label)
            if (moved or relabelled) and not opinion.ignored:
                case.announced = opinion
                if self._provisional:
                    self._send(sighting, final=False)
            if rules and (stable or (reached and track.end - track.start >= _SETTLED_SECONDS)):
                self._send_for(rules, sighting, case)
            case.reviewed = opinion
            patient = case.announced and (stable or not rules)
            case.review_due = track.end + (_LATER_REVIEW_SECONDS if patient else _REVIEW_SECONDS)
        if self._forwarder and not case.offered and track.end - track.start >= _SAMPLE_SECONDS:
            crops = track.crops.best()
            if not crops[0].flaw:
                case.offered = True
                case.sampled = self._forwarder.offer(self._sighting(track, case), *crops)

    def _rules_waiting(self, track: Track, case: _Case) -> list[ActiveRule]:
        """Those that would fire, given the right label. What a file shows is no longer in view."""
        if case.path or not self._uplink or not (rules := self._uplink.provisionals.rules(self._source.name)):
            return []
        crossings, zones = (
            (track.route.crossings(final=False), track.route.zones) if track.route else ([], {})
        )
        return [
            rule
            for rule in rules
            if rule.id not in case.sent_for
            and conditions.met_by_route(rule.conditions, crossings, zones, track.end - track.start)
        ]

    def _send_for(self, rules: Sequence[ActiveRule], sighting: Sighting, case: _Case) -> None:
        # A thumbnail is made only for what is sent.
        bare = replace(sighting, crop=None).as_message()
        met = {rule.id for rule in rules if conditions.met(rule, bare)}
        if met and self._uplink and not sighting.opinion.ignored:
            self._uplink.provisionals.send(sighting.as_message(thumbnails.SPARING_BYTES), met, case.sent_for)

    def _conclude(self, sighting: Sighting, crops: Sequence[Crop], case: _Case) -> None:
        if self._forwarder and not case.offered:
            case.sampled = self._forwarder.offer(sighting, *crops)
        if self._reading:
            self._reading.add(sighting)
        if sighting.crowded and not sighting.opinion.ignored and not self._warned_of_crowds:
            self._warned_of_crowds = True
            log.warning(
                "%s has objects so close together that motion takes several for one, so its counts are "
                "too low. To count each, name them with --find, as in --find person,car.",
                sighting.source,
            )
        if sighting.opinion.ignored:
            self._metrics.ignored.labels(sighting.source).inc()
        else:
            if self._uplink:
                self._spool(self._uplink.spool, sighting, case)
            self._metrics.sightings.labels(sighting.source, sighting.opinion.label or "").inc()
        for output in self._outputs if self._source.settings.region else ():
            output.region_changed(sighting)
        # Whoever was given a provisional label must hear how it ended.
        if (self._provisional and case.announced) or not sighting.opinion.ignored:
            self._send(sighting, final=True)

    def _spool(self, spool: Spool, sighting: Sighting, case: _Case) -> None:
        usual = thumbnails.SPARING_BYTES if spool.is_filling else thumbnails.USUAL_BYTES
        message = sighting.as_message(thumbnails.LEAST_BYTES if case.sampled else usual)
        message.footage = self._reading.footage if self._reading else ""
        spool.put(message)

    def _sighting(self, track: Track, case: _Case, final: bool = False) -> Sighting:
        source, crops = self._source, track.crops.best()
        opinion = self._opinion(crops, track.kind)
        return Sighting(
            case.id,
            source.task,
            source.name,
            track.time,
            track.start,
            track.end,
            crops[0].box,
            opinion,
            case.path,
            crossings=track.route.crossings(final) if track.route else (),
            zones=track.route.zones if track.route else {},
            crowded=track.crowded,
            kind=track.kind,
            crop=crops[0] if source.settings.thumbnails else None,
        )

    def _opinion(self, crops: Sequence[Crop], kind: str) -> Opinion:
        opinion = self._follower.judge(crops)
        return replace(opinion, label=kind) if kind and not opinion.release else opinion

    def _send(self, sighting: Sighting, final: bool) -> None:
        for output in self._outputs:
            output.send(sighting, final)
