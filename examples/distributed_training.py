"""Train one Fashion-MNIST classifier on several processes: mpiexec -n 2 python distributed_training.py"""

import argparse

from gluonlike.gluon.data.vision import FashionMNIST, transforms

import gluonlike as mx
from gluonlike import autograd, distributed, gluon
from gluonlike.data import ShardSampler
from gluonlike.gluon import nn


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--root", help="the folder with the four .gz files (default: download them)")
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--batch-size", type=int, default=64, help="of each rank")
    parser.add_argument("--save", metavar="FILE", help="write the parameters here")
    parser.add_argument("--gpu", action="store_true", help="give each rank its own GPU")
    args = parser.parse_args()
    ctx = mx.gpu(distributed.local_rank()) if args.gpu else mx.cpu()
    mx.random.seed(distributed.rank())  # So that dropout, if you add it, differs between the ranks.

    train = FashionMNIST(args.root, train=True).transform_first(transforms.ToTensor())
    test = FashionMNIST(args.root, train=False).transform_first(transforms.ToTensor())
    # Training needs shares of one size, and a score needs each image counted once.
    train_share = ShardSampler(len(train), shuffle=True, seed=0)
    test_share = ShardSampler(len(test), remainder="keep")
    train_batches = gluon.data.DataLoader(train, args.batch_size, sampler=train_share)
    test_batches = gluon.data.DataLoader(test, args.batch_size, sampler=test_share)

    net = nn.HybridSequential()
    net.add(nn.Dense(256, activation="relu"), nn.Dense(10))
    net.initialize(mx.init.Xavier(), ctx)
    net.hybridize()
    cross_entropy = gluon.loss.SoftmaxCrossEntropyLoss()
    # All ranks start from the weights of rank 0, and each step sums their gradients.
    trainer = gluon.Trainer(
        net.collect_params(), "sgd", {"learning_rate": 0.05, "momentum": 0.9}, "dist_sync"
    )

    for epoch in range(1, args.epochs + 1):
        for images, labels in train_batches:
            with autograd.record():
                losses = cross_entropy(net(images.as_in_context(ctx)), labels.as_in_context(ctx))
            losses.backward()
            trainer.step(len(images) * distributed.size())

        metric = mx.metric.Accuracy()
        for images, labels in test_batches:
            metric.update(labels, net(images.as_in_context(ctx)))
        _, accuracy = metric.over_ranks().get()
        if distributed.is_leader():
            print(f"epoch {epoch}: test accuracy {accuracy:.4f}")

    if args.save and distributed.is_leader():
        net.save_parameters(args.save)


if __name__ == "__main__":
    main()
