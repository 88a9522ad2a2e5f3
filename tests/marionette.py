"""Lets Selenium drive Firefox without geckodriver, which Debian lacks. Firefox's own protocol,
Marionette, takes WebDriver's commands as JSON arrays, each after its length and a colon."""
import json
import socket

COMMANDS = {
    "newSession": "WebDriver:NewSession", "quit": "WebDriver:DeleteSession",
    "get": "WebDriver:Navigate", "refresh": "WebDriver:Refresh",
    "getCurrentUrl": "WebDriver:GetCurrentURL", "setTimeouts": "WebDriver:SetTimeouts",
    "w3cExecuteScript": "WebDriver:ExecuteScript", "actions": "WebDriver:PerformActions",
    "findElement": "WebDriver:FindElement", "clickElement": "WebDriver:ElementClick",
    "getElementProperty": "WebDriver:GetElementProperty",
    "getWindowRect": "WebDriver:GetWindowRect", "setWindowRect": "WebDriver:SetWindowRect",
    "screenshot": "WebDriver:TakeScreenshot",
}


class Marionette:
    """A `command_executor` for selenium.webdriver.Remote."""

    def __init__(self, port):
        self.socket = socket.create_connection(("127.0.0.1", port), timeout=300)
        self.replies = self.socket.makefile("rb")
        self.receive()  # the greeting

    def receive(self):
        length = b"".join(iter(lambda: self.replies.read(1) or b":", b":"))
        return json.loads(self.replies.read(int(length)))

    def execute(self, command, parameters):
        parameters = {name: value for name, value in parameters.items()
                      if name not in ("sessionId", "capabilities")}
        request = json.dumps([0, 1, COMMANDS[command], parameters]).encode()
        self.socket.sendall(b"%d:%s" % (len(request), request))
        _, _, error, result = self.receive()
        if error:
            return {"status": 500, "value": json.dumps({"value": error})}
        return result if result and list(result) == ["value"] else {"value": result}

    def close(self):
        self.replies.close()
        self.socket.close()
