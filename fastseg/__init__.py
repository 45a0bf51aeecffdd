"""Fast image segmentation and pass/fail inspection for production lines."""

from fastseg.areas.classifier import Area, AreaClassifier, classify
from fastseg.areas.features import discrepancy_norm, ring_features
from fastseg.areas.tuning import Tuning, tune_classifier
from fastseg.clustering.features import window_features
from fastseg.clustering.fitting import fit_segmenter, segment
from fastseg.clustering.search import Clustering, cluster
from fastseg.clustering.segmenter import Segmenter
from fastseg.display.overlays import overlay
from fastseg.files.images import read_image
from fastseg.files.models import load
from fastseg.imaging.depth import to_uint8
from fastseg.imaging.regions import regions
from fastseg.inspection.measurement import Measurement
from fastseg.inspection.parts.inspector import PartInspector
from fastseg.inspection.parts.teaching import fit_part_inspector
from fastseg.inspection.prints.inspector import PrintInspector
from fastseg.inspection.prints.teaching import fit_print_inspector
from fastseg.inspection.reasons import Cause, DefectKind, Reason
from fastseg.inspection.report import Criterion, Defect, Report
from fastseg.jit.compiler import warmup
from fastseg.locating.pose import Pose

__version__ = "0.1.0"
__all__ = [
    "Area",
    "AreaClassifier",
    "Cause",
    "Clustering",
    "Criterion",
    "Defect",
    "DefectKind",
    "Measurement",
    "PartInspector",
    "Pose",
    "PrintInspector",
    "Reason",
    "Report",
    "Segmenter",
    "Tuning",
    "classify",
    "cluster",
    "discrepancy_norm",
    "fit_part_inspector",
    "fit_print_inspector",
    "fit_segmenter",
    "load",
    "overlay",
    "read_image",
    "regions",
    "ring_features",
    "segment",
    "to_uint8",
    "tune_classifier",
    "warmup",
    "window_features",
]
