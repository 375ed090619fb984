from support.browsing import browser, tab  # noqa: F401
