"""Read a picture with RapidOCR's own models."""

import json

import cv2
import numpy as np
from rapidocr_onnxruntime import RapidOCR

picture = np.full((64, 320, 3), 255, np.uint8)
cv2.putText(picture, "Platform 42", (12, 46), cv2.FONT_HERSHEY_DUPLEX, 1.4, (0, 0, 0), 2)
found, _ = RapidOCR(det_limit_side_len=64)(picture)
print(json.dumps({text: float(score) for _, text, score in found}))
