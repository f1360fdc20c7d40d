// Drawing a view's surfaces in 3D. One WebGL context serves every panel, since browsers allow only a few.

const VERTEX_SHADER = `#version 300 es
uniform mat3 turn;
uniform vec3 centre, stretch;
uniform float limit;
in vec3 position, normal;
in float distance, inRegion;
out vec3 facing;
out float along, strength;
void main() {
  facing = turn * normal;
  along = clamp(distance / limit, -4.0, 4.0);
  strength = inRegion;
  gl_Position = vec4(turn * (position - centre) * stretch, 1.0);
}`;

const FRAGMENT_SHADER = `#version 300 es
precision highp float;
uniform vec3 ramp[5];
uniform bool glass;
in vec3 facing;
in float along, strength;
out vec4 colour;
void main() {
  float place = 2.0 + 2.0 * clamp(along, -1.0, 1.0);
  int step = min(int(place), 3);
  vec3 base = mix(vec3(0.3), mix(ramp[step], ramp[step + 1], place - float(step)), strength);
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

/** The middle of the picture, in mm, and its scale, at which the masks fit however they are turned sideways. */
function framing(view, look, width, height) {
  const [low, high] = view.masksBox.map((corner) => corner.map((index, axis) => index * view.spacing[axis]));
  const [tall, ...level] = high.map((end, axis) => end - low[axis] + 2 * view.spacing[axis]);
  const wide = Math.hypot(...level);
  const seenTall = tall * Math.cos(look.elevation) + wide * Math.abs(Math.sin(look.elevation));
  const centre = inMm(view, look.centre).map((at, axis) => at + ((low[axis] + high[axis]) / 2 - at) / look.zoom);
  return { centre, perMm: 0.94 * look.zoom * Math.min(height / seenTall, width / wide) };
}

const inMm = (view, voxel) => voxel.map((index, axis) => (index + 0.5) * view.spacing[axis]);

class SurfacePainter {
  /** Null where the browser has no WebGL 2. */
  static create() {
    const gl = element("canvas").getContext("webgl2");
    return gl && new SurfacePainter(gl);
  }

  constructor(gl) {
    Object.assign(this, { gl, program: gl.createProgram(), buffers: new Map() });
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
    for (const buffer of this.buffers.values()) this.gl.deleteBuffer(buffer);
    this.buffers.clear();
  }

  /** Each array is uploaded once, so the methods share their reference's mesh. */
  bind(target, array) {
    const isNew = !this.buffers.has(array);
    if (isNew) this.buffers.set(array, this.gl.createBuffer());
    this.gl.bindBuffer(target, this.buffers.get(array));
    if (isNew) this.gl.bufferData(target, array, this.gl.STATIC_DRAW);
  }

  paint({ mesh, distances, inRegion }, ramp, glass = false) {
    const { gl } = this;
    for (const [name, array, size] of [
      ["position", mesh.positions, 3],
      ["normal", mesh.normals, 3],
      ["distance", distances, 1],
      ["inRegion", inRegion, 1],
    ]) {
      this.bind(gl.ARRAY_BUFFER, array);
      const location = gl.getAttribLocation(this.program, name);
      gl.enableVertexAttribArray(location);
      gl.vertexAttribPointer(location, size, gl.FLOAT, false, 0, 0);
    }
    this.bind(gl.ELEMENT_ARRAY_BUFFER, mesh.triangles);
    gl.uniform3fv(
      this.uniform("ramp"),
      ramp.flatMap(rgb).map((value) => value / 255),
    );
    gl.uniform1i(this.uniform("glass"), glass);
    // A first pass finds the nearest layer, so that only that one is blended.
    for (const coloured of glass ? [false, true] : [true]) {
      gl.colorMask(coloured, coloured, coloured, coloured);
      gl.drawElements(gl.TRIANGLES, mesh.triangles.length, gl.UNSIGNED_INT, 0);
    }
  }

  uniform(name) {
    return this.gl.getUniformLocation(this.program, name);
  }

  /** A picture of the two surfaces, of the size of `scene`. */
  render([reference, prediction], scene, colours) {
    const { gl } = this;
    if (gl.canvas.width !== scene.pixels.width || gl.canvas.height !== scene.pixels.height)
      Object.assign(gl.canvas, scene.pixels);
    gl.viewport(0, 0, scene.pixels.width, scene.pixels.height);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    gl.uniformMatrix3fv(this.uniform("turn"), true, scene.axes.flat());
    gl.uniform3fv(this.uniform("centre"), scene.centre);
    gl.uniform3fv(this.uniform("stretch"), scene.stretch);
    gl.uniform1f(this.uniform("limit"), scene.limit);
    if (scene.surface === "colours") {
      // The reference is solid where it is alone, and glass over the prediction, whichever is in front.
      for (const [surface, side, glass] of [
        [reference, "reference"],
        [prediction, "prediction"],
        [reference, "reference", true],
      ]) {
        gl.clear(gl.DEPTH_BUFFER_BIT);
        this.paint(surface, Array(5).fill(colours[side]), glass);
      }
    } else {
      if (scene.surface !== "prediction") this.paint(reference, colours.ramp);
      if (scene.surface !== "reference") this.paint(prediction, colours.ramp);
    }
    const picture = new OffscreenCanvas(gl.canvas.width, gl.canvas.height);
    picture.getContext("2d", { willReadFrequently: true }).drawImage(gl.canvas, 0, 0);
    return picture;
  }

  /** `look` has: colours, cursor, zoom, centre, azimuth, elevation, limit, and `surface`, which says what to draw. */
  draw(pane, view, look) {
    const { canvas, panel } = pane;
    const { context, width, height } = freshContext(canvas);
    if (!panel.surfaces?.length) {
      const words = panel.surfaces ? "Too intricate for a 3D view" : "Building the surfaces…";
      return writeMark(context, words, width / 2, height / 2);
    }
    const axes = screenAxes(look);
    const { centre, perMm } = framing(view, look, width, height);
    const stretch = [(2 * perMm) / width, (2 * perMm) / height, -1 / (2 * view.longest)];
    const pixels = { width: canvas.width, height: canvas.height };
    const scene = { pixels, axes, centre, stretch, limit: look.limit, surface: look.surface };
    // Without a graphics card this takes long, and moving through the slices changes nothing in it.
    if (pane.scene !== JSON.stringify(scene)) pane.picture = this.render(panel.surfaces, scene, look.colours);
    pane.scene = JSON.stringify(scene);
    context.drawImage(pane.picture, 0, 0, width, height);

    const toScreen = (voxel) => {
      const fromCentre = inMm(view, voxel).map((at, axis) => at - centre[axis]);
      return [width / 2 + perMm * dot(axes[0], fromCentre), height / 2 - perMm * dot(axes[1], fromCentre)];
    };
    for (const spot of panel.hotSpots) drawSpotNumber(context, spot, ...toScreen(spot.at));
    drawCursor(context, ...toScreen(look.cursor));
    drawCompass(context, height, axes, view.ends);
    drawRuler(context, width, height, perMm, view.unit);
  }
}
