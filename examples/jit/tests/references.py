"""What the kernels should compute, in NumPy."""

import numpy as np
from ripple.runtime.launch import Array

EPSILON = 1e-3


def relu(x: Array) -> Array:
    return np.where(x > 0, x, 0)


def sigmoid(x: Array) -> Array:
    return np.asarray(0.5 + np.tanh(x / 2) / 2)


def softmax(x: Array) -> Array:
    return np.asarray(np.exp(x - np.logaddexp.reduce(x, axis=1, keepdims=True)))


def layer_norm(x: Array, gain: Array) -> Array:
    deviation = np.sqrt(x.var(axis=1, keepdims=True) + EPSILON)
    return np.asarray((x - x.mean(axis=1, keepdims=True)) / deviation * gain)


def perceptron(x: Array, hidden: Array, output: Array) -> Array:
    return np.asarray(relu(x @ hidden) @ output)


def attention(query: Array, key: Array, value: Array) -> Array:
    return np.asarray(softmax(query @ key.T / np.sqrt(key.shape[1])) @ value)
