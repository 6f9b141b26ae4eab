"""Figures and traces drawn by Matplotlib, for print. Plotly's own export needs a browser."""
