"""Where `deletion_figure` was."""

from adaptviz.figures.trace_charts import deletion_figure as deletion_figure
