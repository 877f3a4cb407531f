"""ByteTrack from `trackers`, for `detectors`. It has its own environment, as it brings another OpenCV.

python byte_track.py BOXES.npy FRAME_RATE TRACKS.npy
"""

import sys
import time

import numpy as np
import supervision
from trackers import ByteTrackTracker

if __name__ == "__main__":
    boxes, rows, began = np.load(sys.argv[1]), [], time.process_time()  # frame, four corners, score
    tracker = ByteTrackTracker(frame_rate=float(sys.argv[2]))
    for frame in range(int(boxes[0, 0]), int(boxes[-1, 0]) + 1):
        own = boxes[boxes[:, 0] == frame]
        found = tracker.update(supervision.Detections(own[:, 1:5], confidence=own[:, 5]))
        for (left, top, right, bottom), each in zip(found.xyxy, found.tracker_id, strict=True):
            if each >= 0:
                rows.append((frame, each, left, top, right - left, bottom - top))
    np.save(sys.argv[3], rows)
    print(time.process_time() - began)
