/* File requests, synchronous and not, on a handful of names in a scratch folder. */
#include "scenario.h"

static uv_file files[3] = {-1, -1, -1};

struct file_request {
  uv_fs_t request;
  char data[6000];
};

static const char* random_path(void) {
  return ONE_OF(const char*, "a", "a", "a", "b", "b", "c", "c/a", "c/", "missing/a", "");
}

static void keep_file(uv_file file) {
  uv_file* place = &files[below(COUNT(files))];
  if (*place >= 0) close(*place);
  *place = file;
}

static void trace_outcome(uv_fs_t* request) {
  const uv_stat_t* status = &request->statbuf;
  uv_dirent_t entry;
  switch (request->fs_type) {
  case UV_FS_OPEN:
    keep_file(request->result);
    break;
  case UV_FS_READ:
    trace("read %llx", digest(((struct file_request*) request)->data, request->result));
    break;
  case UV_FS_STAT:
  case UV_FS_LSTAT:
  case UV_FS_FSTAT:
    trace("mode %lo, links %lu, size %lu, in ptr %d", status->st_mode, status->st_nlink,
          S_ISDIR(status->st_mode) ? 0 : status->st_size, request->ptr == status);
    break;
  case UV_FS_READLINK:
  case UV_FS_REALPATH:
    trace_bytes("leads to", request->ptr, strlen(request->ptr));
    break;
  case UV_FS_SCANDIR:
    while (uv_fs_scandir_next(request, &entry) == 0) trace("entry %s %d", entry.name, entry.type);
    break;
  default:
    break;
  }
}

/* Descriptor numbers depend on how many the library holds. */
static ssize_t comparable(const uv_fs_t* request, ssize_t result) {
  return request->fs_type == UV_FS_OPEN && result > 0 ? 0 : result;
}

static void finish(uv_fs_t* request) {
  trace("file request %d of type %d on %s: %zd", request_id(request), request->fs_type,
        request->path ? request->path : "no path", comparable(request, request->result));
  if (request->result >= 0) trace_outcome(request);
  uv_fs_req_cleanup(request);
  free(request);
}

static void on_file(uv_fs_t* request) {
  finish(request);
  react(NULL, POOL_CALLBACK);
}

static bool is_folder(const char* path) {
  struct stat status;
  return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static int submit_for_path(uv_fs_t* request, uv_fs_cb callback) {
  const char* path = random_path();
  const char* other = random_path();
  int flags = ONE_OF(int, O_RDWR | O_CREAT, O_RDWR | O_CREAT, O_RDWR | O_CREAT | O_APPEND, O_RDONLY,
                     O_WRONLY | O_CREAT | O_EXCL, O_RDWR | O_TRUNC);
  trace("paths \"%s\" and \"%s\"", path, other);
  switch (below(20)) {
  case 0: return uv_fs_stat(loop, request, path, callback);
  case 1: return uv_fs_lstat(loop, request, path, callback);
  case 2: return uv_fs_mkdir(loop, request, path, 0750, callback);
  case 3: return uv_fs_rmdir(loop, request, path, callback);
  case 4: return uv_fs_unlink(loop, request, path, callback);
  case 5: return uv_fs_rename(loop, request, path, other, callback);
  case 6: return uv_fs_link(loop, request, path, other, callback);
  case 7: return uv_fs_symlink(loop, request, path, other, 0, callback);
  case 8: return uv_fs_readlink(loop, request, path, callback);
  case 9: return uv_fs_realpath(loop, request, path, callback);
  case 10: return uv_fs_scandir(loop, request, one_in(2) ? "." : path, 0, callback);
  case 11: return uv_fs_access(loop, request, path, ONE_OF(int, F_OK, X_OK), callback);
  case 12: return uv_fs_chmod(loop, request, path, ONE_OF(int, 0700, 0755), callback);
  /* Asked to copy a folder, libuv destroys the target before it fails. */
  case 13: return uv_fs_copyfile(loop, request, is_folder(path) ? "missing" : path, other, below(2),
                                 callback);
  default: return uv_fs_open(loop, request, path, flags, 0640, callback);
  }
}

static int submit_for_file(struct file_request* owner, uv_fs_cb callback) {
  uv_fs_t* request = &owner->request;
  uv_file* place = &files[below(COUNT(files))];
  uv_file file = *place;
  int64_t offset = ONE_OF(int64_t, -1, -1, 0, 0, 7, 4096);
  uv_buf_t buffers[MAX_BUFFERS];
  unsigned count = random_buffers(buffers, sizeof owner->data / MAX_BUFFERS);
  trace("file %td at %ld with %u buffers", place - files, offset, count);
  switch (below(12)) {
  case 0:
    *place = -1;
    return uv_fs_close(loop, request, file, callback);
  case 1:
    return uv_fs_ftruncate(loop, request, file, offset, callback);
  case 2:
  case 3:
    return uv_fs_fstat(loop, request, file, callback);
  case 4:
  case 5:
  case 6:
    return uv_fs_write(loop, request, file, buffers, count, offset, callback);
  default:
    for (size_t index = 0, used = 0; index < count; used += buffers[index++].len) {
      buffers[index].base = owner->data + used;
    }
    return uv_fs_read(loop, request, file, buffers, count, offset, callback);
  }
}

static void act_on_files(struct slot* none) {
  (void) none;
  enter_scratch_folder();
  struct file_request* owner = new_request(sizeof *owner);
  uv_fs_t* request = &owner->request;
  uv_fs_cb callback = one_in(3) ? NULL : on_file;
  bool any_open = files[0] >= 0 || files[1] >= 0 || files[2] >= 0;
  int result = any_open && !one_in(3) ? submit_for_file(owner, callback)
                                      : submit_for_path(request, callback);
  trace("submit %d, with callback %d: %zd", request_id(request), callback != NULL,
        comparable(request, result));
  if (callback == NULL) finish(request);
  else if (result == 0) settle_pool();
}

const struct kind file_kind = {.name = "file", .act = act_on_files};
