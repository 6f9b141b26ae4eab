"""These have moved to `adaptviz.data`."""

from adaptviz.data.examples import DataFiles as DataFiles
from adaptviz.data.examples import Dataset as Dataset
from adaptviz.data.examples import Example as Example
from adaptviz.data.examples import answer_text as answer_text
