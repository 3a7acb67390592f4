"""Classify the clothes of Fashion-MNIST with a small convolutional network."""

import argparse

from gluonlike.gluon.data.vision import FashionMNIST, transforms

import gluonlike as mx
from gluonlike import autograd, gluon
from gluonlike.gluon import nn


def build_network() -> nn.HybridSequential:
    net = nn.HybridSequential()
    for channels in 16, 32:
        net.add(nn.Conv2D(channels, kernel_size=3, padding=1, use_bias=False))
        net.add(nn.MaxPool2D(2), nn.BatchNorm(), nn.Activation("relu"))
    net.add(nn.Dense(128, activation="relu"), nn.Dropout(0.2), nn.Dense(10))
    return net


def accuracy(net: nn.Block, batches: gluon.data.DataLoader, ctx: mx.Context) -> float:
    metric = mx.metric.Accuracy()
    for images, labels in batches:
        metric.update(labels, net(images.as_in_context(ctx)))
    return metric.get()[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--root", help="the folder with the four .gz files (default: download them)")
    parser.add_argument("--epochs", type=int, default=4)
    parser.add_argument("--batch-size", type=int, default=128)
    parser.add_argument("--save", metavar="FILE", help="write the parameters here")
    parser.add_argument("--gpu", action="store_true")
    args = parser.parse_args()
    ctx = mx.gpu() if args.gpu else mx.cpu()
    mx.random.seed(0)

    train = FashionMNIST(args.root, train=True).transform_first(transforms.ToTensor())
    test = FashionMNIST(args.root, train=False).transform_first(transforms.ToTensor())
    train_batches = gluon.data.DataLoader(train, args.batch_size, shuffle=True)
    test_batches = gluon.data.DataLoader(test, args.batch_size)

    net = build_network()
    net.initialize(mx.init.Xavier(), ctx)
    net.hybridize()
    cross_entropy = gluon.loss.SoftmaxCrossEntropyLoss()
    schedule = mx.lr_scheduler.CosineScheduler(args.epochs * len(train_batches), base_lr=0.003)
    trainer = gluon.Trainer(net.collect_params(), "adam", {"lr_scheduler": schedule})

    for epoch in range(1, args.epochs + 1):
        total = 0.0
        for images, labels in train_batches:
            with autograd.record():
                losses = cross_entropy(net(images.as_in_context(ctx)), labels.as_in_context(ctx))
            losses.backward()
            trainer.step(len(images))
            total += losses.sum().asscalar()
        score = accuracy(net, test_batches, ctx)
        print(f"epoch {epoch}: loss {total / len(train):.3f}, test accuracy {score:.4f}")

    if args.save:
        net.save_parameters(args.save)


if __name__ == "__main__":
    main()
