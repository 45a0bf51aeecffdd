"""Fast image segmentation and pass/fail inspection for production lines."""

from fastseg.areas.classifier import Area, AreaClassifier, classify
from fastseg.areas.features import discrepancy_norm, ring_features
from fastseg.areas.tuning import Tuning, tune_classifier
from fastseg.clustering.features import window_features
from fastseg.clustering.fitting import fit_segmenter, segment
from fastseg.clustering.search import Clustering, cluster
from fastseg.clustering.segmenter import Segmenter
from fastseg.display.overlays import overlay
from fastseg.evaluation.results import Evaluation
from fastseg.evaluation.trial import evaluate
from fastseg.files.images import read_image
from fastseg.files.models import load
from fastseg.imaging.depth import to_uint8
from fastseg.imaging.regions import regions
from fastseg.inspection.inspector import Inspector
from fastseg.inspection.measurement import Measurement
from fastseg.inspection.parts.inspector import PartInspector
from fastseg.inspection.parts.teaching import fit_part_inspector
from fastseg.inspection.pose_limits import PoseLimits
from fastseg.inspection.prints.criteria import CriterionLimits
from fastseg.inspection.prints.inspector import PrintInspector
from fastseg.inspection.prints.levelling import Levelling
from fastseg.inspection.prints.teaching import fit_print_inspector
from fastseg.inspection.reasons import Cause, DefectKind, Reason
from fastseg.inspection.report import Criterion, Defect, Report
from fastseg.inspection.self_check import SelfCheck
from fastseg.inspection.surfaces.inspector import SurfaceInspector
from fastseg.inspection.surfaces.teaching import fit_surface_inspector
from fastseg.jit.compiler import warmup
from fastseg.locating.locator import Locator, fit_locator
from fastseg.locating.pose import Pose

__version__ = "0.2.0"
__all__ = [
    "Area",
    "AreaClassifier",
    "Cause",
    "Clustering",
    "Criterion",
    "CriterionLimits",
    "Defect",
    "DefectKind",
    "Evaluation",
    "Inspector",
    "Levelling",
    "Locator",
    "Measurement",
    "PartInspector",
    "Pose",
    "PoseLimits",
    "PrintInspector",
    "Reason",
    "Report",
    "Segmenter",
    "SelfCheck",
    "SurfaceInspector",
    "Tuning",
    "classify",
    "cluster",
    "discrepancy_norm",
    "evaluate",
    "fit_locator",
    "fit_part_inspector",
    "fit_print_inspector",
    "fit_segmenter",
    "fit_surface_inspector",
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
