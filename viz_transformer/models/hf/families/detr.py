"""DETR: a ResNet turns the image into a grid, and each query of the decoder may find an object."""

import math
from collections.abc import Collection, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor

from viz_transformer.models.base import ModelInputs, ModelOutputs, recorded_stacks
from viz_transformer.models.hf.families import Family, detr_backbone
from viz_transformer.models.hf.families.base import MediaModel
from viz_transformer.models.hf.families.vit import PhotoProcessor, patch_tokens, photo_of
from viz_transformer.models.recorder import Recorder
from viz_transformer.models.run_with_hooks import Replay
from viz_transformer.nn.hooks import HookPoint
from viz_transformer.tasks.detection import ObjectDetection
from viz_transformer.trace import Answer, Outcome, Photo, Token, Trace

PROBE_SIDE = 64  # pixels


class DetrProcessor(PhotoProcessor):
    @cached_property
    @torch.inference_mode()
    def stride(self) -> int:
        """Pixels from one cell of the grid to the next: 32, or 16 in a dilated ResNet."""
        blank = torch.zeros(
            1, 3, PROBE_SIDE, PROBE_SIDE, device=self.network.device, dtype=self.network.dtype
        )
        features, _ = self.network.model.backbone(blank, blank[:, 0])[-1]
        return PROBE_SIDE // features.size(-1)

    def with_grid(self, pixels: Any) -> Photo:
        """The cells tile the image from its corner, and the last ones overhang its edges.

        Padded convolutions centre a cell's receptive field on its own top left corner, but the
        trained network attends as if it lay about 10 pixels in, which is nearer the tile's middle.
        """
        height, width, _ = pixels.shape
        rows, columns = math.ceil(height / self.stride), math.ceil(width / self.stride)
        covered = (0, 0, columns * self.stride / width, rows * self.stride / height)
        return Photo(pixels, rows, columns, covered)


class DetrModel(MediaModel):
    processor: DetrProcessor
    task: ObjectDetection

    @classmethod
    def read_network(
        cls, name: str, folder: Path, family: Family, config_dict: dict[str, Any], **options: Any
    ) -> Any:
        if backbone := detr_backbone.timm_backbone(config_dict):
            settings = detr_backbone.with_hf_resnet(name, config_dict, backbone)
            config, key_mapping = transformers.DetrConfig(**settings), detr_backbone.key_mapping()
            options = {"config": config, "key_mapping": key_mapping}
        network = super().read_network(name, folder, family, config_dict, **options)
        if backbone and network.config.dilation:
            detr_backbone.dilate(network.model.backbone.model)
        return network

    def adapt_processor(self, processor: Any, network: Any) -> DetrProcessor:
        return DetrProcessor(processor, network)

    def forward(self, inputs: ModelInputs, recorder: Recorder) -> ModelOutputs:
        photo = self.processor.photo(inputs.image)
        cells, count = patch_tokens(photo.rows, photo.columns), self.network.config.num_queries
        self.check_trace_size(self.trace_bytes(recorder, len(cells), count))
        with self.backend.recording(recorder):
            answer = self.detect(photo)
        found = {outcome.query: f" {outcome.text}" for outcome in answer.outcomes}
        queries = [Token(i, f"#{i}{found.get(i, '')}") for i in range(count)]
        return ModelOutputs(recorded_stacks(recorder, cells, queries), answer, photo=photo)

    def detect(self, photo: Photo) -> Answer:
        output = self.network(self.processor.pixel_values([photo]))
        logits = HookPoint("decoder")("logits", output.logits)[0]
        return self.task.detections(logits, output.pred_boxes[0])

    @torch.inference_mode()
    def predict(self, texts: Sequence[Any], beams: int = 1) -> list[list[Outcome]]:
        """The objects in each image. One at a time, since padding an image would move its boxes."""
        photos = (photo for batch in self.processor.batches(texts) for photo in batch)
        return [list(self.detect(photo).outcomes) for photo in photos]

    def replay(self, trace: Trace) -> Replay:
        """The ResNet takes most of the time and has no heads, so it runs once."""
        photo, body = photo_of(trace), self.network.model

        @cache
        def grid() -> tuple[Tensor, Tensor]:
            values = self.processor.pixel_values([photo])
            features, mask = body.backbone(values, torch.ones_like(values[:, 0]))[-1]
            positions = body.position_embedding(
                shape=features.shape, device=values.device, dtype=values.dtype, mask=mask
            )
            return body.input_projection(features).flatten(2).mT, positions.flatten(2).mT

        def encode() -> Tensor:
            cells, positions = grid()
            return body.encoder(inputs_embeds=cells, spatial_position_embeddings=positions)[0]

        intact = cache(encode)

        def run_again(copies: int, changed: Collection[str]) -> Tensor:
            queries = body.query_position_embeddings.weight[None]
            decoded = body.decoder(
                inputs_embeds=torch.zeros_like(queries),
                encoder_hidden_states=encode() if "encoder" in changed else intact(),
                spatial_position_embeddings=grid()[1],
                object_queries_position_embeddings=queries,
            )
            return self.network.class_labels_classifier(decoded[0])

        return run_again
