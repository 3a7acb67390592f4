"""Train a network to repaint photographs in the style of one picture (Johnson, Alahi and Fei-Fei, 2016)."""

import argparse
import random

from gluonlike.gluon.data.vision import transforms
from gluonlike.gluon.model_zoo import vision
from PIL import Image

import gluonlike as mx
from gluonlike import autograd, gluon, nd
from gluonlike.gluon import nn

BATCH_SIZE = 4


def convolution(channels: int, strides: int = 1) -> nn.HybridSequential:
    block = nn.HybridSequential()
    block.add(nn.ReflectionPad2D(1), nn.Conv2D(channels, 3, strides, use_bias=False))
    block.add(nn.InstanceNorm(scale=True), nn.Activation("relu"))
    return block


def upsampling() -> nn.HybridBlock:
    # Followed by a convolution, this avoids the checkerboard that a transposed convolution leaves.
    return nn.HybridLambda(lambda F, x: F.UpSampling(x, scale=2, sample_type="nearest"))


class Residual(nn.HybridBlock):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.body = convolution(channels)

    def forward(self, x: nd.NDArray) -> nd.NDArray:
        return x + self.body(x)


def build_painter() -> nn.HybridSequential:
    """From images (batch, 3, height, width) between 0 and 1 to others, with sides rounded up to fours."""
    net = nn.HybridSequential()
    net.add(convolution(16), convolution(32, strides=2), convolution(64, strides=2))
    net.add(Residual(64), Residual(64), Residual(64))
    net.add(upsampling(), convolution(32), upsampling(), convolution(16))
    net.add(nn.ReflectionPad2D(1), nn.Conv2D(3, 3, activation="sigmoid"))
    return net


class Features(nn.HybridBlock):
    """What the stem and the first two stages of a pretrained ResNet-18 see in images between 0 and 1."""

    def __init__(self, ctx: mx.Context) -> None:
        super().__init__()
        # With global statistics, BatchNorm treats images alike inside and outside `record`.
        self.resnet = vision.get_model("resnet18_v1b", pretrained=True, ctx=ctx, use_global_stats=True)
        self.resnet.collect_params().setattr("grad_req", "null")
        self.normalize = transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))

    def forward(self, images: nd.NDArray) -> list[nd.NDArray]:
        stem = self.resnet.relu(self.resnet.bn1(self.resnet.conv1(self.normalize(images))))
        first = self.resnet.layer1(self.resnet.maxpool(stem))
        return [stem, first, self.resnet.layer2(first)]


def gram(features: nd.NDArray) -> nd.NDArray:
    """How strongly each two channels fire together, wherever they do: (batch, channels, channels)."""
    rows = features.reshape((0, 0, -1))
    return nd.batch_dot(rows, rows, transpose_b=True) / rows.shape[2]


def relative_error(found: nd.NDArray, wanted: nd.NDArray) -> nd.NDArray:
    return (found - wanted).square().mean() / wanted.square().mean()


def as_batch(images: list[nd.NDArray], ctx: mx.Context) -> nd.NDArray:
    return nd.image.to_tensor(nd.stack(*images)).as_in_context(ctx)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("style", help="the picture whose style to learn")
    parser.add_argument("photos", nargs="+", help="to train on; the first is then repainted")
    parser.add_argument("--steps", type=int, default=300)
    parser.add_argument("--crop", type=int, default=96, help="the side of the patches to train on")
    parser.add_argument("--style-weight", type=float, default=2)
    parser.add_argument("--out", default="stylized.png")
    parser.add_argument("--save", metavar="FILE", help="write the painter's parameters here")
    parser.add_argument("--gpu", action="store_true")
    args = parser.parse_args()
    if args.crop % 4:
        parser.error(f"--crop must be a multiple of 4, but is {args.crop}")
    ctx = mx.gpu() if args.gpu else mx.cpu()
    mx.random.seed(0)
    random.seed(0)

    style, *photos = (
        mx.image.resize_short(mx.image.imread(path, as_shown=True), 3 * args.crop, interp=9)
        for path in [args.style, *args.photos]
    )
    features = Features(ctx)
    features.hybridize()
    style_grams = [gram(each) for each in features(as_batch([style], ctx))]

    painter = build_painter()
    painter.initialize(mx.init.Xavier(), ctx)
    painter.hybridize()
    trainer = gluon.Trainer(painter.collect_params(), "adam", {"learning_rate": 0.003})

    for step in range(1, args.steps + 1):
        chosen = random.choices(photos, k=BATCH_SIZE)
        patches = as_batch([mx.image.random_crop(photo, (args.crop, args.crop))[0] for photo in chosen], ctx)
        content = features(patches)[1]
        with autograd.record():
            seen = features(painter(patches))
            content_loss = relative_error(seen[1], content)
            style_loss = sum(map(relative_error, map(gram, seen), style_grams))
            loss = content_loss + args.style_weight * style_loss
        loss.backward()
        trainer.step(1)
        if step % 50 == 0 or step in (1, args.steps):
            print(f"step {step}: content loss {float(content_loss):.3f}, style loss {float(style_loss):.3f}")

    if args.save:
        painter.save_parameters(args.save)
    painted = painter(as_batch(photos[:1], ctx))[0].transpose((1, 2, 0))
    Image.fromarray((255 * painted).astype("uint8").asnumpy()).save(args.out)


if __name__ == "__main__":
    main()
