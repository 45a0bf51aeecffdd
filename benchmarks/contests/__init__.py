"""The table of comparisons. Importing a feature's file enters its contests."""

from benchmarks.contests import areas, clustering, images, inspection
from benchmarks.contests.table import CONTESTS, OURS, THREADS

__all__ = ["CONTESTS", "OURS", "THREADS", "areas", "clustering", "images", "inspection"]
