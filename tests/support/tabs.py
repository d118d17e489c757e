"""The few things that a test does with a browser's tabs, in Chromium and in Firefox alike.

Playwright cannot drive Debian's Firefox, so Mozilla's own Marionette does. Each method acts on the chosen tab.
"""

from marionette_driver.errors import JavascriptException
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette
from marionette_driver.wait import Wait

from tests.support.postgres import free_port

_NO_BACKGROUND_TRAFFIC = {
    "network.dns.disabled": True,  # That leaves only addresses in figures, such as the tests' own.
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "dom.push.connection.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "app.normandy.enabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
}


class ChromiumTabs:
    """A new context in Playwright's browser, with one empty tab."""

    def __init__(self, browser):
        self._context = browser.new_context(locale="en-GB")
        self._page = self._context.new_page()

    def all(self):
        """Return the tabs."""
        return self._context.pages

    def add(self):
        """Open an empty tab, and return it."""
        return self._context.new_page()

    def choose(self, tab):
        """Bring a tab to the front."""
        self._page = tab
        tab.bring_to_front()

    def go_to(self, address):
        """Open an address, and wait until it is loaded."""
        self._page.goto(address)

    def reload(self):
        """Load the page again."""
        self._page.reload()

    def close(self):
        """Close the tab."""
        self._page.close()

    def type(self, text):
        """Press a key for each character. A line break is Enter."""
        self._page.keyboard.type(text)

    def evaluate(self, expression):
        """Return the value of a JavaScript expression in the page."""
        return self._page.evaluate(expression)

    def wait_for(self, expression):
        """Wait until a JavaScript expression is true, in this page or in one that replaces it."""
        self._page.wait_for_function(f"() => {expression}")

    def quit(self):
        """Close all tabs, and forget what they have stored."""
        self._context.close()


class FirefoxTabs:
    """Firefox with a new profile in a folder, and one empty tab. The methods are those of `ChromiumTabs`."""

    def __init__(self, program, folder):
        preferences = _NO_BACKGROUND_TRAFFIC | {"intl.accept_languages": "en-GB"}
        self._firefox = Marionette(
            bin=program, port=free_port(), headless=True, prefs=preferences, workspace=str(folder)
        )
        self._firefox.start_session()

    def all(self):
        return self._firefox.window_handles

    def add(self):
        return self._firefox.open(type="tab")["handle"]

    def choose(self, tab):
        self._firefox.switch_to_window(tab)

    def go_to(self, address):
        self._firefox.navigate(address)

    def reload(self):
        # Marionette's own `refresh` is Shift and Reload, which goes round the service worker.
        self.evaluate("window.isOld = setTimeout(() => location.reload())")
        self.wait_for("!window.isOld && document.readyState === 'complete'")

    def close(self):
        self._firefox.close()

    def type(self, text):
        self._firefox.actions.sequence("key", "keyboard").send_keys(text.replace("\n", Keys.ENTER)).perform()

    def evaluate(self, expression):
        return self._firefox.execute_script(f"return {expression}", sandbox=None)

    def wait_for(self, expression):
        wait = Wait(self._firefox, timeout=30, interval=0.02, ignored_exceptions=JavascriptException)
        wait.until(lambda _: self.evaluate(f"Boolean({expression})"), message=expression)

    def quit(self):
        self._firefox.cleanup()
