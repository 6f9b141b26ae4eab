"""`streamlit run app.py` opens the same app as `adaptviz`."""

from adaptviz.ui.main import main

main()
