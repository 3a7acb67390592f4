"""Operators for object detection: boxes, anchors, non-maximum suppression and ROI pooling."""
