"""Invent pictures of clothes with a DCGAN (Radford, Metz and Chintala, 2015) trained on Fashion-MNIST."""

import argparse

from gluonlike.gluon.data.vision import FashionMNIST, transforms
from PIL import Image

import gluonlike as mx
from gluonlike import autograd, gluon, nd
from gluonlike.gluon import nn

NOISE_SIZE = 64
SHEET_SIDE = 8


def build_generator(width: int) -> nn.HybridSequential:
    """From noise (batch, NOISE_SIZE, 1, 1) to images (batch, 1, 28, 28) between -1 and 1."""
    net = nn.HybridSequential()
    net.add(nn.Conv2DTranspose(2 * width, 7, use_bias=False), nn.BatchNorm(), nn.Activation("relu"))
    net.add(nn.Conv2DTranspose(width, 4, strides=2, padding=1, use_bias=False))
    net.add(nn.BatchNorm(), nn.Activation("relu"))
    net.add(nn.Conv2DTranspose(1, 4, strides=2, padding=1, activation="tanh"))
    return net


def build_discriminator(width: int) -> nn.HybridSequential:
    """From images to logits (batch, 1), which are high for those that look real."""
    net = nn.HybridSequential()
    net.add(nn.Conv2D(width, 4, strides=2, padding=1), nn.LeakyReLU(0.2))
    net.add(nn.Conv2D(2 * width, 4, strides=2, padding=1, use_bias=False), nn.BatchNorm(), nn.LeakyReLU(0.2))
    net.add(nn.Dense(1))
    return net


def save_sheet(images: nd.NDArray, path: str) -> None:
    rows = images.reshape((SHEET_SIDE, SHEET_SIDE, 28, 28)).transpose((0, 2, 1, 3))
    pixels = (rows.reshape((SHEET_SIDE * 28, -1)) + 1) * 127.5
    Image.fromarray(pixels.astype("uint8").asnumpy()).save(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--root", help="the folder with the four .gz files (default: download them)")
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--batch-size", type=int, default=64)
    parser.add_argument("--width", type=int, default=32, help="the channels of the outer layers")
    parser.add_argument("--out", default="dcgan.png", help="a sheet of samples, written after each epoch")
    parser.add_argument("--gpu", action="store_true")
    args = parser.parse_args()
    ctx = mx.gpu() if args.gpu else mx.cpu()
    mx.random.seed(0)

    prepare = transforms.Compose([transforms.ToTensor(), transforms.Normalize(0.5, 0.5)])
    clothes = FashionMNIST(args.root).transform_first(prepare)
    batches = gluon.data.DataLoader(clothes, args.batch_size, shuffle=True, last_batch="discard")

    generator, discriminator = build_generator(args.width), build_discriminator(args.width)
    for net in generator, discriminator:
        net.initialize(mx.init.Normal(0.02), ctx)
        net.hybridize()
    options = {"learning_rate": 0.0005, "beta1": 0.5}
    generator_trainer = gluon.Trainer(generator.collect_params(), "adam", options)
    discriminator_trainer = gluon.Trainer(discriminator.collect_params(), "adam", options)
    loss = gluon.loss.SigmoidBinaryCrossEntropyLoss()
    is_real, is_fake = nd.ones(args.batch_size, ctx), nd.zeros(args.batch_size, ctx)
    sheet_noise = nd.random.normal(shape=(SHEET_SIDE**2, NOISE_SIZE, 1, 1), ctx=ctx)

    for epoch in range(1, args.epochs + 1):
        discriminator_total = generator_total = 0.0
        for real, _ in batches:
            noise = nd.random.normal(shape=(args.batch_size, NOISE_SIZE, 1, 1), ctx=ctx)
            with autograd.record():
                fake = generator(noise)
                losses = loss(discriminator(real.as_in_context(ctx)), is_real)
                losses = losses + loss(discriminator(fake.detach()), is_fake)
            losses.backward()
            discriminator_trainer.step(args.batch_size)
            discriminator_total += losses.mean().asscalar()

            with autograd.record():
                losses = loss(discriminator(fake), is_real)
            losses.backward()
            generator_trainer.step(args.batch_size)
            generator_total += losses.mean().asscalar()

        print(
            f"epoch {epoch}: discriminator loss {discriminator_total / len(batches):.3f}, "
            f"generator loss {generator_total / len(batches):.3f}"
        )
        save_sheet(generator(sheet_noise), args.out)


if __name__ == "__main__":
    main()
