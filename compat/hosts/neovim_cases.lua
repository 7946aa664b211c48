-- With no argument, lists the cases. With a name, runs that case in the current folder.
local uv = vim.uv
local host = '127.0.0.1'
local cases = {}

local function equal(actual, expected)
  assert(vim.deep_equal(actual, expected), vim.inspect({ actual = actual, expected = expected }))
end

local function wait_until(condition)
  assert(vim.wait(60000, condition, 2), 'timed out')
end

-- Calls `start` with a callback, and returns the arguments of its first call.
local function await(start)
  local results
  start(function(...)
    results = results or vim.F.pack_len(...)
  end)
  wait_until(function()
    return results ~= nil
  end)
  return vim.F.unpack_len(results)
end

local function read_to_end(stream)
  local chunks = {}
  await(function(done)
    stream:read_start(function(_, chunk)
      if chunk then
        table.insert(chunks, chunk)
      else
        stream:close(done)
      end
    end)
  end)
  return table.concat(chunks)
end

-- Returns the job, and a function that waits for its exit status.
local function start_job(command, options)
  local status
  options.on_exit = function(_, code)
    status = code
  end
  return vim.fn.jobstart(command, options), function()
    wait_until(function()
      return status ~= nil
    end)
    return status
  end
end

local function shows(buffer, text)
  return function()
    return table.concat(vim.api.nvim_buf_get_lines(buffer, 0, -1, true)):find(text, 1, true) ~= nil
  end
end

function cases.edit_write_and_filter()
  vim.cmd.edit('notes')
  vim.fn.setline(1, { 'pear', 'apple', 'fig' })
  vim.cmd('silent %!sort')
  vim.cmd('silent write')
  equal(vim.fn.readfile('notes'), { 'apple', 'fig', 'pear' })
  equal(vim.fn.glob('*', false, true), { 'notes' })
end

function cases.system()
  local input = ('a line of text\n'):rep(100000)
  equal(vim.fn.system({ 'cat' }, input), input)
  local result = vim.system({ 'sh', '-c', 'cat; echo bad >&2; exit 3' }, { stdin = input }):wait()
  equal(result, { code = 3, signal = 0, stdout = input, stderr = 'bad\n' })
end

function cases.jobs()
  local sleeper, sleeper_status = start_job({ 'sleep', '60' }, {})
  local _, quick_status = start_job('exit 5', {})
  equal(quick_status(), 5)
  vim.fn.jobstop(sleeper)
  equal(sleeper_status(), 143)
end

function cases.pty_job()
  local output = ''
  local job, status = start_job('stty size; read word; echo "got $word"; seq 20000; exit 4', {
    pty = true,
    width = 91,
    height = 17,
    on_stdout = function(_, lines)
      output = output .. table.concat(lines, '\n')
    end,
  })
  vim.fn.chansend(job, 'hello\n')
  wait_until(function()
    return output:find('\n20000\r\n', 1, true) ~= nil
  end)
  assert(output:find('17 91') and output:find('got hello'), output)
  equal(status(), 4)
end

-- The inner editor drives a terminal: raw mode, its size, and a server of its own over pipes.
function cases.editor_in_a_terminal()
  local command = { vim.v.progpath, '--clean', '-n', 'typed' }
  local job, status = start_job(command, { term = true, env = { NVIM = '' } })
  wait_until(shows(0, 'typed'))
  vim.fn.chansend(job, 'ithrough the terminal')
  wait_until(shows(0, 'through the terminal'))
  vim.fn.chansend(job, '\x0f:wq\r')
  equal(status(), 0)
  equal(vim.fn.readfile('typed'), { 'through the terminal' })
end

function cases.remote_calls()
  local child = vim.fn.jobstart({ vim.v.progpath, '--clean', '--embed' }, { rpc = true })
  for kind, wanted in pairs({ tcp = host .. ':0', pipe = './socket' }) do
    local address = vim.rpcrequest(child, 'nvim_call_function', 'serverstart', { wanted })
    local channel = vim.fn.sockconnect(kind, address, { rpc = true })
    equal(vim.rpcrequest(channel, 'nvim_eval', 'repeat("ab", 200000)'), ('ab'):rep(200000))
    vim.fn.chanclose(channel)
  end
  vim.fn.jobstop(child)
end

function cases.luv_tcp()
  local message = ('0123456789'):rep(400000)
  local server, client = uv.new_tcp(), uv.new_tcp()
  assert(server:bind(host, 0))
  server:listen(8, function()
    local accepted = uv.new_tcp()
    server:accept(accepted)
    accepted:write(message)
    accepted:shutdown(function()
      accepted:close()
    end)
  end)
  equal(await(function(done)
    client:connect(host, server:getsockname().port, done)
  end), nil)
  assert(read_to_end(client) == message)
  server:close()
end

function cases.luv_udp()
  local receiver, sender = uv.new_udp(), uv.new_udp()
  assert(receiver:bind(host, 0))
  assert(sender:bind(host, 0))
  sender:send({ 'two ', 'parts' }, host, receiver:getsockname().port)
  local _, data, from = await(function(done)
    receiver:recv_start(done)
  end)
  equal({ data, from }, { 'two parts', sender:getsockname() })
end

function cases.luv_files()
  local function call(operation, ...)
    local arguments = { ... }
    return await(function(done)
      table.insert(arguments, done)
      operation(unpack(arguments))
    end)
  end
  local _, file = call(uv.fs_open, 'a', 'w+', 420)
  equal({ call(uv.fs_write, file, { 'one', 'two' }, 0) }, { nil, 6 })
  equal({ call(uv.fs_read, file, 100, 2) }, { nil, 'etwo' })
  equal({ call(uv.fs_close, file) }, { nil, true })
  -- luv builds this message from the request's two paths.
  equal(call(uv.fs_rename, 'b', 'c'), 'ENOENT: no such file or directory: b -> c')
  equal({ uv.fs_scandir_next(uv.fs_scandir('.')) }, { 'a', 'file' })
end

function cases.luv_watch_and_signal()
  local _, name, events = await(function(done)
    uv.new_fs_event():start('.', {}, done)
    uv.fs_mkdir('made', 448)
  end)
  equal({ name, events.rename }, { 'made', true })
  equal(await(function(done)
    uv.new_signal():start('sigusr2', done)
    uv.kill(uv.os_getpid(), 'sigusr2')
  end), 'sigusr2')
end

function cases.luv_threads_and_work()
  local thread
  equal(await(function(done)
    thread = uv.new_thread(function(async)
      vim.uv.new_timer():start(1, 0, function()
        async:send('from a thread')
      end)
      vim.uv.run()
    end, uv.new_async(done))
  end), 'from a thread')
  thread:join()

  local total = 0
  local work = uv.new_work(function(number)
    return number * number
  end, function(square)
    total = total + square
  end)
  for number = 1, 20 do
    work:queue(number)
  end
  wait_until(function()
    return total == 2870
  end)
end

function cases.luv_names()
  equal(uv.getaddrinfo('localhost', nil, { family = 'inet' })[1].addr, host)
  assert(uv.getnameinfo({ ip = host }):find('^localhost'))
end

function cases.luv_runs_the_loop_inside_a_callback()
  local inner = false
  await(function(done)
    uv.new_timer():start(1, 0, function()
      uv.new_timer():start(1, 0, function()
        inner = true
      end)
      while not inner do
        uv.run('once')
      end
      done()
    end)
  end)
  assert(inner)
end

if arg[1] == nil then
  local names = vim.tbl_keys(cases)
  table.sort(names)
  io.write(table.concat(names, '\n'), '\n')
else
  uv.fs_mkdir('work', 448)
  vim.cmd.cd('work')
  cases[arg[1]]()
  io.write('ok\n')
end
