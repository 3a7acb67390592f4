"""Operators for object detection: boxes, anchors, suppression, and pooling over regions."""
