// Drawing a view's surfaces in 3D. One WebGL context serves every panel, since browsers allow only a few.

const VERTEX_SHADER = `#version 300 es
uniform mat3 turn;
uniform vec3 centre, stretch;
uniform float limit;
in vec3 position, normal;
in float distance;
out vec3 facing;
out float along;
void main() {
  facing = turn * normal;
  along = clamp(distance / limit, -4.0, 4.0);
  gl_Position = vec4(turn * (position - centre) * stretch, 1.0);
}`;

const FRAGMENT_SHADER = `#version 300 es
precision highp float;
uniform vec3 ramp[5];
uniform bool glass;
in vec3 facing;
in float along;
out vec4 colour;
void main() {
  float place = 2.0 + 2.0 * clamp(along, -1.0, 1.0);
  int step = min(int(place), 3);
  vec3 base = mix(ramp[step], ramp[step + 1], place - float(step));
  float light = 0.42 + 0.58 * abs(dot(normalize(facing), normalize(vec3(-0.25, 0.35, 1.0))));
  float opacity = glass ? 0.1 + 0.8 * pow(1.0 - abs(normalize(facing).z), 2.0) : 1.0;
  colour = vec4(base * (glass ? 1.0 : light) * opacity, opacity);
}`;

const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];

/** The directions of the screen's right, up and front. The view's axes run to the feet, the back and the left. */
function screenAxes({ azimuth, elevation }) {
  const [sin, cos, lift, level] = [Math.sin(azimuth), Math.cos(azimuth), Math.sin(elevation), Math.cos(elevation)];
  return [
    [0, sin, cos],
    [-level, lift * cos, -lift * sin],
    [-lift, -level * cos, level * sin],
  ];
}

/** Positions in millimetres from the first voxel's outer corner. */
function positionsOf(surface, spacing) {
  surface.positions ??= Float32Array.from(
    surface.vertices,
    (steps, at) => (steps / surface.stepsPerVoxel) * spacing[at % 3],
  );
  return surface.positions;
}

function normalsOf(positions, faces) {
  const normals = new Float32Array(positions.length);
  for (let face = 0; face < faces.length; face += 3) {
    const [a, b, c] = [3 * faces[face], 3 * faces[face + 1], 3 * faces[face + 2]];
    for (let axis = 0; axis < 3; axis++) {
      const [i, j] = [(axis + 1) % 3, (axis + 2) % 3];
      const part =
        (positions[b + i] - positions[a + i]) * (positions[c + j] - positions[a + j]) -
        (positions[b + j] - positions[a + j]) * (positions[c + i] - positions[a + i]);
      normals[a + axis] += part;
      normals[b + axis] += part;
      normals[c + axis] += part;
    }
  }
  return normals;
}

class SurfacePainter {
  /** Null where the browser has no WebGL 2. */
  static create() {
    const gl = element("canvas").getContext("webgl2");
    return gl && new SurfacePainter(gl);
  }

  constructor(gl) {
    Object.assign(this, { gl, program: gl.createProgram(), loaded: new Map(), buffers: [] });
    for (const [kind, source] of [
      [gl.VERTEX_SHADER, VERTEX_SHADER],
      [gl.FRAGMENT_SHADER, FRAGMENT_SHADER],
    ]) {
      const shader = gl.createShader(kind);
      gl.shaderSource(shader, source);
      gl.compileShader(shader);
      gl.attachShader(this.program, shader);
    }
    gl.linkProgram(this.program);
    gl.useProgram(this.program);
    gl.enable(gl.DEPTH_TEST);
    gl.depthFunc(gl.LEQUAL);
    gl.enable(gl.BLEND);
    gl.blendFunc(gl.ONE, gl.ONE_MINUS_SRC_ALPHA);
  }

  /** Free the last view's surfaces. */
  forget() {
    for (const buffer of this.buffers.splice(0)) this.gl.deleteBuffer(buffer);
    for (const array of this.loaded.values()) this.gl.deleteVertexArray(array);
    this.loaded.clear();
  }

  load(surface, spacing) {
    const { gl } = this;
    const fill = (target, data) => {
      this.buffers.push(gl.createBuffer());
      gl.bindBuffer(target, this.buffers.at(-1));
      gl.bufferData(target, data, gl.STATIC_DRAW);
    };
    this.loaded.set(surface, gl.createVertexArray());
    gl.bindVertexArray(this.loaded.get(surface));
    const positions = positionsOf(surface, spacing);
    const distances = surface.distances.map((value) => clamp(value, -1e9, 1e9));
    for (const [name, data, size] of [
      ["position", positions, 3],
      ["normal", normalsOf(positions, surface.faces), 3],
      ["distance", distances, 1],
    ]) {
      fill(gl.ARRAY_BUFFER, data);
      const location = gl.getAttribLocation(this.program, name);
      gl.enableVertexAttribArray(location);
      gl.vertexAttribPointer(location, size, gl.FLOAT, false, 0, 0);
    }
    fill(gl.ELEMENT_ARRAY_BUFFER, surface.faces);
  }

  paint(surface, spacing, ramp, glass = false) {
    if (!surface) return;
    const { gl } = this;
    if (!this.loaded.has(surface)) this.load(surface, spacing);
    gl.bindVertexArray(this.loaded.get(surface));
    gl.uniform3fv(
      this.uniform("ramp"),
      ramp.flatMap(rgb).map((value) => value / 255),
    );
    gl.uniform1i(this.uniform("glass"), glass);
    const type = surface.faces instanceof Uint16Array ? gl.UNSIGNED_SHORT : gl.UNSIGNED_INT;
    // A first pass finds the nearest layer, so that only that one is blended.
    for (const coloured of glass ? [false, true] : [true]) {
      gl.colorMask(coloured, coloured, coloured, coloured);
      gl.drawElements(gl.TRIANGLES, surface.faces.length, type, 0);
    }
  }

  uniform(name) {
    return this.gl.getUniformLocation(this.program, name);
  }

  /** `look` has: colours, cursor, zoom, centre, azimuth, elevation, limit, and `surface`, which says what to draw. */
  draw(canvas, view, panel, look) {
    const { gl } = this;
    const { context, width, height, density } = freshContext(canvas);
    const axes = screenAxes(look);
    const [low, high] = view.masksBox.map((corner) => corner.map((index, axis) => index * view.spacing[axis]));
    const sizes = high.map((end, axis) => 1.15 * (end - low[axis]) + 4 * view.spacing[axis]);
    const inMm = (voxel) => voxel.map((index, axis) => (index + 0.5) * view.spacing[axis]);
    const centre = inMm(look.centre).map((at, axis) => at + ((low[axis] + high[axis]) / 2 - at) / look.zoom);
    const perMm =
      look.zoom *
      Math.min(height / Math.max(sizes[0], 0.6 * Math.max(...sizes)), width / (1.1 * Math.max(sizes[1], sizes[2])));

    if (gl.canvas.width !== canvas.width || gl.canvas.height !== canvas.height) {
      Object.assign(gl.canvas, { width: canvas.width, height: canvas.height });
    }
    gl.viewport(0, 0, width * density, height * density);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    gl.uniformMatrix3fv(this.uniform("turn"), true, axes.flat());
    gl.uniform3fv(this.uniform("centre"), centre);
    gl.uniform3f(this.uniform("stretch"), (2 * perMm) / width, (2 * perMm) / height, -1 / (2 * view.longest));
    gl.uniform1f(this.uniform("limit"), look.limit);
    const [reference, prediction] = panel.surfaces;
    if (look.surface === "colours") {
      // The reference is solid where it is alone, and glass over the prediction, whichever is in front.
      for (const [surface, side, glass] of [
        [reference, "reference"],
        [prediction, "prediction"],
        [reference, "reference", true],
      ]) {
        gl.clear(gl.DEPTH_BUFFER_BIT);
        this.paint(surface, view.spacing, Array(5).fill(look.colours[side]), glass);
      }
    } else {
      if (look.surface !== "prediction") this.paint(reference, view.spacing, look.colours.ramp);
      if (look.surface !== "reference") this.paint(prediction, view.spacing, look.colours.ramp);
    }
    context.drawImage(gl.canvas, 0, 0, width, height);

    const cursor = inMm(look.cursor).map((at, axis) => at - centre[axis]);
    drawCursor(context, width / 2 + perMm * dot(axes[0], cursor), height / 2 - perMm * dot(axes[1], cursor));
    drawCompass(context, height, axes, view.ends);
    drawRuler(context, width, height, perMm, view.unit);
  }
}
