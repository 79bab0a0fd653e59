"""Where detection meets recognition: reading detections, and choosing among rival readings."""
