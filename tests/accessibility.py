"""An automated accessibility check, by axe-core."""

from axe_playwright_python.sync_playwright import Axe

STANDARDS = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"]


def violations(page, exclude=()):
    """A line for each element that breaks WCAG 2.2 A or AA, outside the selectors in `exclude`."""
    context = {"exclude": list(exclude)} if exclude else None
    options = {"runOnly": STANDARDS, "resultTypes": ["violations"]}
    return [
        f"{rule['id']}: {node['html'][:200]}\n{node['failureSummary']}"
        for rule in Axe().run(page, context, options).response["violations"]
        for node in rule["nodes"]
    ]
