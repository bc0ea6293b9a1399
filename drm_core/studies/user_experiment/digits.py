"""The function of the bundled experiment `digits`."""

from typing import Any

from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier


def evaluate(rank: int, seed: int) -> dict[str, Any]:
    images, digits = load_digits(return_X_y=True)
    # The test images are fixed, and the seed draws the training images.
    train, _ = train_test_split(range(1000), train_size=300, random_state=seed)
    pca = PCA(rank, random_state=seed).fit(images[train])
    model = KNeighborsClassifier(3).fit(pca.transform(images[train]), digits[train])
    codes = pca.transform(images[1000:])
    return {
        "error": ((pca.inverse_transform(codes) - images[1000:]) ** 2).mean(axis=1),
        "accuracy": 100 * (model.predict(codes) == digits[1000:]),
    }
