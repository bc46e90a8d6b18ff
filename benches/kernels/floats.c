/* Floating-point loops, some of which the optimiser vectorises. */

#include <math.h>

#include "kernel.h"

static uint64_t outcome(double number) { return (int64_t)(number * 1000); }

struct body {
  double position[3], velocity[3], mass;
};

OPAQUE void advance(struct body *bodies, int count, double time) {
  for (int first = 0; first < count; first++)
    for (int second = first + 1; second < count; second++) {
      double apart[3], square = 0.01;
      for (int axis = 0; axis < 3; axis++) {
        apart[axis] = bodies[first].position[axis] - bodies[second].position[axis];
        square += apart[axis] * apart[axis];
      }
      double pull = time / (square * sqrt(square));
      for (int axis = 0; axis < 3; axis++) {
        bodies[first].velocity[axis] -= apart[axis] * bodies[second].mass * pull;
        bodies[second].velocity[axis] += apart[axis] * bodies[first].mass * pull;
      }
    }
  for (int at = 0; at < count; at++)
    for (int axis = 0; axis < 3; axis++) bodies[at].position[axis] += time * bodies[at].velocity[axis];
}

static uint64_t gravity(int scale) {
  struct body bodies[8];
  for (int at = 0; at < 8; at++) bodies[at] = (struct body){{at, at % 3, at % 5}, {0.1, -0.02 * at, 0}, 1 + at};
  for (int round = 0; round < 600 * scale; round++) advance(bodies, 8, 0.0001);
  return outcome(bodies[0].position[0]);
}

static uint64_t mandelbrot(int scale) {
  uint64_t total = 0;
  for (int row = 0; row < scale; row++)
    for (int column = 0; column < 500; column++) {
      double start_x = column / 200.0 - 2, start_y = (double)row / scale, x = 0, y = 0;
      int steps = 0;
      for (; steps < 200 && x * x + y * y < 4; steps++) {
        double next = x * x - y * y + start_x;
        y = 2 * x * y + start_y;
        x = next;
      }
      total += steps;
    }
  return total;
}

enum { SIDE = 48 };
static double left[SIDE][SIDE], right[SIDE][SIDE], product[SIDE][SIDE];

static void fill_matrices(void) {
  for (int row = 0; row < SIDE; row++)
    for (int column = 0; column < SIDE; column++) left[row][column] = row + column, right[row][column] = row - column;
}

OPAQUE void multiply_by_sums(int side) {
  for (int row = 0; row < side; row++)
    for (int column = 0; column < side; column++) {
      double sum = 0;
      for (int at = 0; at < side; at++) sum += left[row][at] * right[at][column];
      product[row][column] = sum;
    }
}

static uint64_t matrix_sums(int scale) {
  fill_matrices();
  for (int round = 0; round < 2 * scale; round++) multiply_by_sums(SIDE - round % 2);
  return outcome(product[7][9]);
}

OPAQUE void multiply_by_rows(int side) {
  for (int row = 0; row < side; row++)
    for (int at = 0; at < side; at++)
      for (int column = 0; column < side; column++) product[row][column] += left[row][at] * right[at][column];
}

static uint64_t matrix_rows(int scale) {
  fill_matrices();
  for (int round = 0; round < 3 * scale; round++) multiply_by_rows(SIDE - round % 2);
  return outcome(product[7][9]);
}

OPAQUE void blur(float *restrict to, const float *restrict from, int width, int height) {
  for (int row = 1; row < height - 1; row++)
    for (int at = row * width + 1; at < (row + 1) * width - 1; at++)
      to[at] = 0.5f * from[at] + 0.125f * (from[at - 1] + from[at + 1] + from[at - width] + from[at + width]);
}

static uint64_t stencil(int scale) {
  static float grids[2][64 * 64];
  for (int at = 0; at < 64 * 64; at++) grids[0][at] = grids[1][at] = at % 17 + 1;
  for (int round = 0; round < 60 * scale; round++) blur(grids[~round & 1], grids[round & 1], 64 - (scale < 0), 64);
  return outcome(grids[0][2080]);
}

OPAQUE void butterflies(double *real, double *imaginary, int length) {
  double step_real = -1, step_imaginary = 0;
  for (int half = 1; half < length; half *= 2) {
    double turn_real = 1, turn_imaginary = 0;
    for (int first = 0; first < half; first++) {
      for (int at = first; at < length; at += 2 * half) {
        double x = turn_real * real[at + half] - turn_imaginary * imaginary[at + half];
        double y = turn_real * imaginary[at + half] + turn_imaginary * real[at + half];
        real[at + half] = real[at] - x, imaginary[at + half] = imaginary[at] - y;
        real[at] += x, imaginary[at] += y;
      }
      double next = turn_real * step_real - turn_imaginary * step_imaginary;
      turn_imaginary = turn_real * step_imaginary + turn_imaginary * step_real;
      turn_real = next;
    }
    step_imaginary = -sqrt((1 - step_real) / 2);
    step_real = sqrt((1 + step_real) / 2);
  }
}

static uint64_t fourier(int scale) {
  static double real[256], imaginary[256];
  double total = 0;
  for (int round = 0; round < 35 * scale; round++) {
    for (int at = 0; at < 256; at++) real[at] = (at + round) % 7, imaginary[at] = 0;
    butterflies(real, imaginary, 256);
    total += fabs(real[5]);
  }
  return outcome(total);
}

struct vector {
  float x, y, z;
};

static inline float dot(struct vector first, struct vector second) {
  return first.x * second.x + first.y * second.y + first.z * second.z;
}

OPAQUE float nearest_hit(struct vector ray, const struct vector *centres, int count) {
  float nearest = 1000;
  for (int at = 0; at < count; at++) {
    float along = dot(ray, centres[at]), room = along * along - dot(centres[at], centres[at]) + 9;
    if (room > 0 && along > 0) nearest = fminf(nearest, along - sqrtf(room));
  }
  return nearest;
}

static uint64_t rays(int scale) {
  struct vector centres[16];
  for (int at = 0; at < 16; at++) centres[at] = (struct vector){at % 4 * 3 - 4, at / 4 * 3 - 4, 10 + at};
  double total = 0;
  for (int pixel = 0; pixel < 2500 * scale; pixel++) {
    struct vector ray = {pixel % 64 / 64.0f - 0.5f, pixel / 64 % 64 / 64.0f - 0.5f, 1};
    float length = sqrtf(dot(ray, ray));
    total += nearest_hit((struct vector){ray.x / length, ray.y / length, 1 / length}, centres, 16);
  }
  return outcome(total);
}

static uint64_t series(int scale) {
  double total = 0;
  for (int step = 0; step < 12000 * scale; step++) {
    double x = step * 1e-7, whole = (int)(x * 8);
    x = x > 0.5 ? 1 - x : x;
    total += whole + x * (1 + x * (0.5 + x * (0.1667 + x * (0.04167 + x * 0.00833)))) / (1 + fabs(x));
  }
  return outcome(total);
}

OPAQUE void to_samples(int16_t *samples, const float *signal, int length, float gain) {
  for (int at = 0; at < length; at++) {
    float scaled = signal[at] * gain;
    samples[at] = scaled > 32767 ? 32767 : scaled < -32768 ? -32768 : scaled;
  }
}

static uint64_t clipping(int scale) {
  static float signal[1024];
  static int16_t samples[1024];
  for (int at = 0; at < 1024; at++) signal[at] = at % 101 - 50;
  uint64_t total = 0;
  for (int round = 0; round < 300 * scale; round++) {
    to_samples(samples, signal, 1024 - round % 2, round % 1000);
    total += samples[round % 1000];
  }
  return total;
}

MAIN(KERNEL(gravity), KERNEL(mandelbrot), KERNEL(matrix_sums), KERNEL(matrix_rows), KERNEL(stencil), KERNEL(fourier),
     KERNEL(rays), KERNEL(series), KERNEL(clipping))
