// The Node.js workloads. Like the C program, this runs one of them with its files in the working
// folder, and prints one line of JSON and then /proc/self/maps.
//
//   node node.mjs list
//   node node.mjs run WORKLOAD WARM_UP_SECONDS SECONDS

import assert from 'node:assert/strict';
import { execFile, spawnSync } from 'node:child_process';
import crypto from 'node:crypto';
import dns from 'node:dns/promises';
import { once } from 'node:events';
import fs from 'node:fs';
import fsp from 'node:fs/promises';
import http from 'node:http';
import net from 'node:net';
import path from 'node:path';
import { promisify } from 'node:util';
import { Worker } from 'node:worker_threads';
import zlib from 'node:zlib';

const KIB = 1024;
const MIB = 1024 * KIB;
const FILE_COUNT = 64;
const SAMPLES_WANTED = 10_000;
// With fewer, the 99th percentile would merely be the largest.
const SAMPLES_LEAST = 100;

// Test data

/** Text that compresses about as well as source code does, the same in every run. */
function makeText(size) {
  const words = 'const let return await if else for of ( ) { } => ; loop handle 0 1'.split(' ');
  let text = '';
  for (let state = 1; text.length < Math.min(size, 64 * KIB); ) {
    state = (state * 48271) % 0x7fffffff;
    text += `${words[state % words.length]} `;
  }
  return Buffer.alloc(size, text);
}

/** Returns a function that goes round the paths of `count` new files. */
function makeFiles(content, count) {
  const paths = Array.from({ length: count }, (_, index) => path.resolve(`file-${index}`));
  for (const file of paths) fs.writeFileSync(file, content);
  let turn = 0;
  return () => paths[turn++ % count];
}

/** Returns how many files it made. */
function makeTree(folder, depth) {
  let files = 8;
  fs.mkdirSync(folder);
  for (let i = 0; i < files; i++) fs.writeFileSync(path.join(folder, `file-${i}`), 'x');
  for (let i = 0; depth > 0 && i < 3; i++) files += makeTree(path.join(folder, `${i}`), depth - 1);
  return files;
}

function expectBytes(got, wanted) {
  assert.ok(wanted.equals(got), 'wrong bytes');
}

// Each workload sets up and returns its operation, which is called with the number of its lane.
// An operation may carry a `verify` function, for what can only be checked afterwards.

function stat() {
  const nextFile = makeFiles(makeText(KIB), FILE_COUNT);
  return async () => assert.equal((await fsp.stat(nextFile())).size, KIB);
}

function treeWalk() {
  const root = path.resolve('tree');
  const files = makeTree(root, 2);
  async function sizeOf(entry) {
    const status = await fsp.lstat(entry);
    if (!status.isDirectory()) return status.size;
    let total = 0;
    for (const name of await fsp.readdir(entry)) total += await sizeOf(path.join(entry, name));
    return total;
  }
  return async () => assert.equal(await sizeOf(root), files);
}

function readFile({ size }) {
  const content = makeText(size);
  const nextFile = makeFiles(content, size < MIB ? FILE_COUNT : 4);
  return async () => expectBytes(await fsp.readFile(nextFile()), content);
}

function readFileSync({ size }) {
  const content = makeText(size);
  const nextFile = makeFiles(content, FILE_COUNT);
  return () => expectBytes(fs.readFileSync(nextFile()), content);
}

// Overwriting is a different job from creating: ext4 starts to write a truncated file to the
// disk as soon as it is closed.
function writeFile({ size, files = Infinity }) {
  const content = makeText(size);
  let written = 0;
  const operation = () => fsp.writeFile(path.resolve(`file-${written++ % files}`), content);
  operation.verify = () => {
    for (let i = 0; i < Math.min(written, files); i++) {
      expectBytes(fs.readFileSync(`file-${i}`), content);
    }
  };
  return operation;
}

function readStream({ size }) {
  const content = makeText(size);
  const nextFile = makeFiles(content, 1);
  return async () => {
    let offset = 0;
    for await (const chunk of fs.createReadStream(nextFile())) {
      expectBytes(chunk, content.subarray(offset, offset + chunk.length));
      offset += chunk.length;
    }
    assert.equal(offset, size);
  };
}

function digest({ size }) {
  const content = makeText(size);
  const wanted = crypto.createHash('sha256').update(content).digest();
  return async () => {
    expectBytes(new Uint8Array(await crypto.subtle.digest('SHA-256', content)), wanted);
  };
}

function gunzip({ size }) {
  const content = makeText(size);
  const packed = zlib.gzipSync(content);
  const unpack = promisify(zlib.gunzip);
  return async () => expectBytes(await unpack(packed), content);
}

function pbkdf2() {
  const parameters = ['password', 'salt', 5000, 32, 'sha256'];
  const wanted = crypto.pbkdf2Sync(...parameters);
  const derive = promisify(crypto.pbkdf2);
  return async () => expectBytes(await derive(...parameters), wanted);
}

function lookup() {
  return async () => assert.equal((await dns.lookup('localhost', 4)).address, '127.0.0.1');
}

/** One keep-alive connection. It shares the server's loop, so it does as little as it can. */
async function connectClient(port, body) {
  const socket = net.connect({ host: '127.0.0.1', port, noDelay: true });
  let bodyReceived;
  let respond;
  socket.on('data', (chunk) => {
    if (bodyReceived === undefined) {
      assert.equal(chunk.latin1Slice(0, 12), 'HTTP/1.1 200');
      chunk = chunk.subarray(chunk.indexOf('\r\n\r\n') + 4);
      bodyReceived = 0;
    }
    expectBytes(chunk, body.subarray(bodyReceived, bodyReceived + chunk.length));
    bodyReceived += chunk.length;
    if (bodyReceived === body.length) respond();
  });
  await once(socket, 'connect');
  return (url) => new Promise((resolve) => {
    bodyReceived = undefined;
    respond = resolve;
    socket.write(`GET ${url} HTTP/1.1\r\nHost: localhost\r\nAccept: */*\r\n\r\n`);
  });
}

async function serve(lanes, body, nextUrl, handler) {
  const server = http.createServer(handler).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const clients = [];
  while (clients.length < lanes) clients.push(await connectClient(server.address().port, body));
  return (lane) => clients[lane](nextUrl());
}

function httpServer({ count, size }) {
  const body = makeText(size);
  return serve(count, body, () => '/', (_, response) => {
    response.writeHead(200, { 'Content-Type': 'text/plain', 'Content-Length': size });
    response.end(body);
  });
}

function staticServer({ count, size }) {
  const body = makeText(size);
  const nextFile = makeFiles(body, FILE_COUNT);
  return serve(count, body, () => `/${path.basename(nextFile())}`, async (request, response) => {
    const file = path.resolve(path.basename(request.url));
    const status = await fsp.stat(file);
    response.writeHead(200, { 'Content-Type': 'text/plain', 'Content-Length': status.size });
    fs.createReadStream(file, { end: status.size - 1 }).pipe(response);
  });
}

async function workerMessage() {
  const source = `const { parentPort } = require('node:worker_threads');
    parentPort.on('message', (number) => parentPort.postMessage(number + 1));`;
  const worker = new Worker(source, { eval: true });
  let sent = 0;
  let respond;
  worker.on('message', (number) => respond(number));
  async function operation() {
    const answer = new Promise((resolve) => (respond = resolve));
    worker.postMessage(++sent);
    assert.equal(await answer, sent + 1);
  }
  // The first answer waits for the worker to start, which is set-up.
  await operation();
  return operation;
}

function immediate() {
  return () => new Promise(setImmediate);
}

function spawn() {
  const run = promisify(execFile);
  // Without LD_PRELOAD, so that the child is the same program for both libraries.
  const options = { env: {} };
  return async () => assert.equal((await run('/bin/echo', ['hello'], options)).stdout, 'hello\n');
}

// The child inherits LD_PRELOAD.
function startUp() {
  return () => assert.equal(spawnSync(process.execPath, ['-p', '6 * 7']).stdout.toString(), '42\n');
}

const workloads = [
  ['stat-1', 'fs.promises.stat', stat, { target: 8 }],
  ['stat-32', 'fs.promises.stat, 32 in flight', stat, { count: 32 }],
  ['tree-walk', 'Walk 104 files in 13 folders with fs.promises', treeWalk, { target: 6 }],
  ['read-file-1', 'fs.promises.readFile of 4 KiB', readFile, { size: 4 * KIB, target: 5 }],
  ['read-file-large', 'fs.promises.readFile of 1 MiB', readFile, { size: MIB }],
  ['write-file-new', 'fs.promises.writeFile of 4 KiB to a new file', writeFile,
    { size: 4 * KIB, target: 3 }],
  ['write-file-over', 'fs.promises.writeFile of 4 KiB over an old file', writeFile,
    { size: 4 * KIB, files: FILE_COUNT, target: 3 }],
  ['read-file-sync', 'fs.readFileSync of 4 KiB', readFileSync, { size: 4 * KIB }],
  ['read-stream', 'Read stream over 4 MiB', readStream, { size: 4 * MIB, target: 3 }],
  ['digest-small', 'subtle.digest of 64 bytes', digest, { size: 64, target: 6 }],
  ['gunzip-small', 'gunzip to 1 KiB', gunzip, { size: KIB, target: 4 }],
  ['gunzip-large', 'gunzip to 1 MiB', gunzip, { size: MIB }],
  ['pbkdf2', 'pbkdf2 of 5,000 rounds, 8 in flight', pbkdf2, { count: 8 }],
  ['lookup', 'dns.lookup of localhost', lookup, {}],
  ['static-1', 'Static file server, 16 KiB', staticServer, { size: 16 * KIB, target: 2.5 }],
  ['static-32', 'Static file server, 16 KiB, 32 connections', staticServer,
    { count: 32, size: 16 * KIB, target: 2.5 }],
  ['http-1', 'HTTP server', httpServer, { size: 128 }],
  ['http-32', 'HTTP server, 32 connections', httpServer, { count: 32, size: 128 }],
  ['worker-message', 'Message to a worker and back', workerMessage, { target: 2 }],
  ['immediate', 'setImmediate', immediate, {}],
  ['spawn', 'execFile of a small program', spawn, {}],
  ['start-up', 'Start Node.js', startUp, {}],
].map(([name, about, prepare, options]) => (
  { name: `node-${name}`, about, prepare, count: 1, target: 1, ...options }
));

// Measuring

/** Node.js has no finer account of reaped children than this one, in hundredths of a second. */
function childrenCpuNanoseconds() {
  const fields = fs.readFileSync('/proc/self/stat', 'latin1').split(') ').at(-1).split(' ');
  return (Number(fields[13]) + Number(fields[14])) * 1e7;
}

function cpuNanoseconds() {
  const { user, system } = process.cpuUsage();
  return (user + system) * 1e3 + childrenCpuNanoseconds();
}

/** Keeps every lane busy for `seconds`, and times about one operation in `sampleGap`. */
async function drive(operation, lanes, seconds, sampleGap) {
  const samples = [];
  const cpuBefore = cpuNanoseconds();
  const start = performance.now();
  let operations = 0;
  let finished = false;
  async function runLane(_, lane) {
    while (!finished) {
      const began = Math.random() * sampleGap < 1 ? performance.now() : undefined;
      await operation(lane);
      operations++;
      if (began === undefined) continue;
      const now = performance.now();
      samples.push(now - began);
      finished = now - start >= seconds * 1e3;
    }
  }
  await Promise.all(Array.from({ length: lanes }, runLane));
  const wall = performance.now() - start;
  const result = { operations, wall_ns: wall * 1e6, cpu_ns: cpuNanoseconds() - cpuBefore };
  if (samples.length >= SAMPLES_LEAST) {
    samples.sort((a, b) => a - b);
    result.p99_ns = samples[Math.ceil(samples.length * 0.99) - 1] * 1e6;
  }
  return result;
}

async function measure(workload, warmUp, seconds) {
  const operation = await workload.prepare(workload);
  const trial = await drive(operation, workload.count, warmUp, 1);
  const expected = (trial.operations * seconds * 1e9) / trial.wall_ns;
  const result = await drive(operation, workload.count, seconds, expected / SAMPLES_WANTED);
  operation.verify?.();
  return result;
}

const [command, name, warmUp, seconds] = process.argv.slice(2);
const chosen = workloads.find((workload) => workload.name === name);
if (command === 'list') {
  for (const { name, about, count, target } of workloads) {
    console.log(JSON.stringify({ name, about, count, target }));
  }
} else if (command === 'run' && chosen && warmUp >= 0 && seconds > 0) {
  const result = await measure(chosen, Number(warmUp), Number(seconds));
  const output = [Buffer.from(`${JSON.stringify(result)}\n`), fs.readFileSync('/proc/self/maps')];
  // Servers and workers are still open.
  process.stdout.write(Buffer.concat(output), () => process.exit());
} else {
  console.error('usage: node node.mjs list | run WORKLOAD WARM_UP_SECONDS SECONDS');
  process.exitCode = 2;
}
