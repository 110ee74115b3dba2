"""The reading-room page and the HTTP API. `likecase.web.app.create_app` makes both."""
