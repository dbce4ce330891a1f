"""The Gradio app, its HTTP API, and the `Viewer` component.

The browser sends its address, and the router renders the page that it names as a list of blocks,
which the browser paints. Imports point from the pages to the components, then to the server.
"""
