"""The least that a Gradio app in front of a model can be: torch, one textbox and an empty call."""

import sys

import gradio as gr
import torch  # noqa: F401

with gr.Blocks(analytics_enabled=False) as app:
    box = gr.Textbox()
    box.submit(lambda text: f"{text}.", box, box)

if __name__ == "__main__":
    app.launch(server_name="127.0.0.1", server_port=int(sys.argv[-1]), quiet=True)
