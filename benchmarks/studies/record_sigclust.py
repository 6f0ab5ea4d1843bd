"""Record SigClust's p-values in peers/sigclust.csv. It needs R with the sigclust package."""

from benchmarks.peers import sigclust


def main() -> None:
    sigclust.record()
