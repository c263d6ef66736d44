/* Stopping real processes of our own, which report through shared memory. */
#include "dump/traced.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/memory_limit.h"
#include "base/proc_files.h"
#include "dump/outside_process.h"
#include "dump/traced_rights.h"
#include "suite.h"

enum call { EPOLL_WAIT, SIGTIMEDWAIT, RECV_WITH_TIMEOUT, RECV, POLL, NANOSLEEP, CALL_COUNT };

static struct board {
    atomic_long steps, lost_signals, next_call, interruptions[CALL_COUNT];
    atomic_bool is_ready, may_go_on;
} * board;

#define AWAIT(condition)                                                                           \
    for (int64_t until = clock_after(60 * SECOND); !(condition); usleep(200))                      \
    REQUIRE(clock_now() < until)

typedef void *body(void *);

static pid_t start_victim(body *work, int thread_count)
{
    if (!board)
        board =
            mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    REQUIRE(board != MAP_FAILED);
    memset(board, 0, sizeof *board);
    pid_t pid = fork();
    REQUIRE(pid >= 0);
    if (pid > 0) {
        AWAIT(board->is_ready);
        return pid;
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_PTRACER, getppid());
    pthread_t thread;
    for (int i = 0; i < thread_count; i++)
        pthread_create(&thread, NULL, work, NULL);
    board->is_ready = true;
    for (;;)
        pause();
}

static void end_victim(pid_t pid)
{
    int status;
    kill(pid, SIGKILL);
    CU_ASSERT(waitpid(pid, &status, 0) == pid && WIFSIGNALED(status) &&
              WTERMSIG(status) == SIGKILL);
}

static struct traced stop(pid_t pid, int64_t limit_ns)
{
    struct traced traced;
    struct error error;
    REQUIRE(traced_open(&traced, pid, &error));
    traced_stop(&traced, limit_ns);
    return traced;
}

static void await_progress(void)
{
    long steps = board->steps;
    AWAIT(board->steps > steps);
}

static bool stands_still(void)
{
    long steps = board->steps;
    usleep(2000);
    return board->steps == steps;
}

static void *count(void *unused)
{
    for (;; usleep(50))
        board->steps++;
    return unused;
}

/* Each thread starts the next and ends. */
static void *relay(void *unused)
{
    pthread_t next;
    pthread_detach(pthread_self());
    board->steps++;
    while (pthread_create(&next, NULL, relay, NULL) != 0)
        continue;
    return unused;
}

static void test_threads_that_come_and_go(void)
{
    pid_t pid = start_victim(relay, 3);
    for (int i = 0; i < 50; i++) {
        struct traced traced = stop(pid, NEVER);
        CU_ASSERT(traced.outcome == STOP_HELD && traced.thread_count >= 4 && stands_still());
        CU_ASSERT(traced.threads[0].id == (uint32_t)pid && traced.threads[0].stack_pointer);
        CU_ASSERT(traced_release(&traced) && traced.pause_ns >= 2 * MILLISECOND);
        await_progress();
    }
    end_victim(pid);
}

static _Thread_local volatile int received;
static _Thread_local sigjmp_buf after_fault;

static void on_signal(int number, siginfo_t *info, void *context)
{
    (void)context;
    /* A signal that a tracer sent anew would have lost these. */
    if (number == SIGSEGV)
        siglongjmp(after_fault, info->si_code == SEGV_ACCERR ? 1 : 2);
    received = info->si_value.sival_int;
}

static void *signal_itself(void *unused)
{
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO};
    sigaction(SIGRTMIN, &action, NULL);
    sigaction(SIGSEGV, &action, NULL);
    volatile char *forbidden = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (;; board->steps++) {
        received = 0;
        pthread_sigqueue(pthread_self(), SIGRTMIN, (union sigval){.sival_int = 7});
        board->lost_signals += received != 7;
        switch (sigsetjmp(after_fault, 1)) {
        case 0:
            *forbidden = 1;
            break;
        case 2:
            board->lost_signals++;
            break;
        default:
            break;
        }
    }
    return unused;
}

static void test_no_signal_is_lost_even_if_the_holder_is_killed(void)
{
    pid_t pid = start_victim(signal_itself, 1);
    for (int i = 0; i < 200; i++) {
        struct traced traced = stop(pid, NEVER);
        CU_ASSERT(traced.outcome == STOP_HELD);
        if (i % 2)
            kill(traced.holder, SIGKILL);
        CU_ASSERT(traced_release(&traced) == !(i % 2));
        await_progress();
    }
    CU_ASSERT(board->lost_signals == 0);
    end_victim(pid);
}

static void test_a_stopped_job_stays_stopped(void)
{
    pid_t pid = start_victim(count, 3);
    kill(pid, SIGSTOP);
    REQUIRE(waitpid(pid, NULL, WUNTRACED) == pid);
    struct traced traced = stop(pid, NEVER);
    CU_ASSERT(traced.outcome == STOP_HELD && traced.thread_count == 4);
    CU_ASSERT(traced_release(&traced) && stands_still() && stands_still());

    traced = stop(pid, NEVER);
    kill(pid, SIGCONT);
    CU_ASSERT(stands_still() && traced_release(&traced));
    await_progress();
    end_victim(pid);
}

/* Until such a child ends, its parent is in uninterruptible sleep. */
static void *wait_for_vfork(void *unused)
{
    if (syscall(SYS_clone, CLONE_VFORK | SIGCHLD, 0, 0, 0, 0) == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        board->steps++;
        while (!board->may_go_on)
            usleep(200);
        syscall(SYS_exit, 0);
    }
    return count(unused);
}

static void test_uninterruptible_sleep(void)
{
    pid_t pid = start_victim(wait_for_vfork, 1);
    AWAIT(board->steps);
    for (int wakes = 0; wakes < 2; wakes++) {
        struct traced traced = stop(pid, NEVER);
        REQUIRE(traced.outcome == STOP_HELD && traced.thread_count == 2);
        CU_ASSERT(traced.threads[1].stack_pointer && traced.threads[1].register_count == 0);
        board->may_go_on = wakes;
        CU_ASSERT(stands_still() && stands_still() && traced_release(&traced));
    }
    await_progress();
    end_victim(pid);
}

static void test_the_limit_needs_no_help(void)
{
    pid_t pid = start_victim(count, 2);
    for (int is_holder_stopped = 0; is_holder_stopped < 2; is_holder_stopped++) {
        struct traced traced = stop(pid, 100 * MILLISECOND);
        if (is_holder_stopped)
            kill(traced.holder, SIGSTOP);
        await_progress();
        CU_ASSERT(clock_now() >= traced.deadline_ns);
        CU_ASSERT(!traced_release(&traced) && traced.pause_ns > 99 * MILLISECOND);
    }
    end_victim(pid);
}

static void test_a_recorder_that_is_stopped_or_killed(void)
{
    static const int signals[] = {SIGTSTP, SIGSTOP, SIGKILL};
    pid_t pid = start_victim(count, 2);
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        pid_t recorder = fork();
        if (recorder == 0) {
            struct traced traced;
            struct error error;
            setpgid(0, 0);
            signal(SIGTSTP, SIG_DFL);
            if (!traced_open(&traced, pid, &error))
                _exit(2);
            traced_stop(&traced, NEVER);
            if (traced.outcome != STOP_HELD)
                _exit(2);
            kill(0, signals[i]);
            _exit(traced_release(&traced));
        }
        int status;
        REQUIRE(waitpid(recorder, &status, WUNTRACED) == recorder && !WIFEXITED(status));
        await_progress();
        if (WIFSTOPPED(status)) {
            kill(recorder, SIGCONT);
            CU_ASSERT(waitpid(recorder, &status, 0) == recorder && status == 0);
        }
    }
    end_victim(pid);
}

static void *exec_soon(void *unused)
{
    while (!board->may_go_on)
        usleep(100);
    if (board->steps++ == 0) {
        usleep((unsigned)board->next_call);
        execl("/bin/sh", "sh", "-c", "exit 5", NULL);
    }
    return count(unused);
}

static void test_a_process_that_execs_or_is_killed(void)
{
    for (long delay_us = 0; delay_us < 2000; delay_us += 200) {
        pid_t pid = start_victim(exec_soon, 4);
        struct outside_process outside;
        struct error error;
        REQUIRE(outside_process_open(&outside, pid, &error));
        CU_ASSERT(outside_process_check(&outside, &error));
        board->next_call = delay_us;
        board->may_go_on = true;
        struct traced traced = stop(pid, NEVER);
        traced_release(&traced);
        int status;
        CU_ASSERT(waitpid(pid, &status, 0) == pid && WEXITSTATUS(status) == 5);
        CU_ASSERT(!outside_process_check(&outside, &error));
        CU_ASSERT(outside_process_check_reads(&outside, &error));
        CU_ASSERT(!clr_word(&outside.process.clr, (uintptr_t)&board));
        CU_ASSERT(!outside_process_check_reads(&outside, &error));
        outside_process_close(&outside);
    }
    pid_t pid = start_victim(count, 2);
    struct traced traced = stop(pid, NEVER);
    kill(pid, SIGKILL);
    traced_release(&traced);
    end_victim(pid);
    traced = stop(pid, NEVER);
    CU_ASSERT(traced.outcome == STOP_ENDED && !traced_release(&traced));
}

static void test_a_second_tracer_is_refused(void)
{
    pid_t pid = start_victim(count, 2);
    struct traced first = stop(pid, NEVER), second = stop(pid, NEVER);
    CU_ASSERT(second.outcome == STOP_REFUSED && second.other_tracer > 0);
    CU_ASSERT(!traced_release(&second) && stands_still() && traced_release(&first));
    await_progress();
    end_victim(pid);
}

static void *wait_in_a_call(void *unused)
{
    long call = board->next_call++;
    int ends[2], events = epoll_create1(0);
    struct timespec hour = {.tv_sec = 3600};
    struct epoll_event event;
    sigset_t none;
    sigemptyset(&none);
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    if (call == RECV_WITH_TIMEOUT)
        setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &hour, sizeof hour);
    for (;; board->interruptions[call] += errno == EINTR) {
        board->steps++;
        if (call == EPOLL_WAIT)
            epoll_wait(events, &event, 1, -1);
        else if (call == SIGTIMEDWAIT)
            sigtimedwait(&none, NULL, &hour);
        else if (call == POLL)
            poll(NULL, 0, 3600000);
        else if (call == NANOSLEEP)
            nanosleep(&hour, NULL);
        else
            recv(ends[0], &event, 1, 0);
    }
    return unused;
}

/* As doc/recording.md lists them. */
static void test_which_calls_are_interrupted(void)
{
    pid_t pid = start_victim(wait_in_a_call, CALL_COUNT);
    AWAIT(board->steps == CALL_COUNT);
    for (enum call call = EPOLL_WAIT; call <= RECV_WITH_TIMEOUT; call++) {
        for (int i = 0; i < 100 && !board->interruptions[call]; i++) {
            struct traced traced = stop(pid, NEVER);
            CU_ASSERT(traced_release(&traced));
            usleep(5000);
        }
    }
    for (enum call call = EPOLL_WAIT; call < CALL_COUNT; call++)
        CU_ASSERT((board->interruptions[call] > 0) == (call <= RECV_WITH_TIMEOUT));
    end_victim(pid);
}

static void test_a_view_is_larger_than_its_memory(void)
{
    enum { SIZE = 64 << 20, WORDS = SIZE / 8, PAGE = 64 << 10 };
    uint64_t *words = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(words != MAP_FAILED);
    for (size_t i = 0; i < WORDS; i++)
        words[i] = i;
    uintptr_t start = (uintptr_t)words, end = start + SIZE - PAGE;
    mprotect((void *)end, PAGE, PROT_NONE);
    struct outside_process outside;
    struct error error;
    REQUIRE(outside_process_open(&outside, getpid(), &error));
    const struct clr *clr = &outside.process.clr;
    uint64_t two[2];
    CU_ASSERT(clr_read(clr, start + PAGE - 8, two, sizeof two) && two[1] == PAGE / 8);
    CU_ASSERT(!clr_read(clr, end - 8, two, sizeof two) && !clr_read(clr, 8, two, sizeof two));
    CU_ASSERT(!clr_view(clr, start, SIZE));

    int64_t shared_before = memory_status(getpid(), "RssShmem:");
    const volatile uint64_t *seen = clr_view(clr, start, end - start);
    REQUIRE(seen);
    size_t wrong = 0;
    for (size_t i = 0; i < (end - start) / 8; i += 63)
        wrong += seen[i] != i;
    CU_ASSERT(wrong == 0 && seen[1] == 1 && clr_word(clr, start + 8) == 1);
    CU_ASSERT(memory_status(getpid(), "RssShmem:") - shared_before < SIZE / 4);
    words[1] = 99;
    outside_process_forget(&outside);
    CU_ASSERT(seen[1] == 99 && clr_word(clr, start + 8) == 99);
    outside_process_close(&outside);
    munmap(words, SIZE);
}

static bool is_explained(struct trace_rights rights, enum runtime_kind runtime, const char *words)
{
    struct process process = {.pid = 7, .uid = 1654, .runtime = runtime};
    struct error error;
    return !traced_explain_rights(&process, &rights, &error) && strstr(error.message, words);
}

/* These are settings of the whole machine, so no test changes them. */
static void test_yama_and_security_modules_are_named(void)
{
    CU_ASSERT(is_explained((struct trace_rights){.yama_scope = 1}, RUNTIME_CORECLR,
                           "ptrace_scope is 1; run heapdb with CAP_SYS_PTRACE"));
    CU_ASSERT(is_explained((struct trace_rights){.yama_scope = 3, .has_capability = true},
                           RUNTIME_CORECLR, "ptrace_scope is 3"));
    CU_ASSERT(is_explained((struct trace_rights){.yama_scope = 2, .has_capability = true},
                           RUNTIME_CORECLR, "AppArmor"));
    CU_ASSERT(is_explained((struct trace_rights){.yama_scope = 1}, RUNTIME_HIDDEN, "AppArmor"));
}

CU_TestInfo traced_tests[] = {
    {"threads that come and go are all stopped", test_threads_that_come_and_go},
    {"no signal is lost, even if the holder is killed",
     test_no_signal_is_lost_even_if_the_holder_is_killed},
    {"a stopped job stays stopped", test_a_stopped_job_stays_stopped},
    {"a thread in uninterruptible sleep is not waited for", test_uninterruptible_sleep},
    {"the limit needs no help from the recorder", test_the_limit_needs_no_help},
    {"a recorder that is stopped or killed holds nobody",
     test_a_recorder_that_is_stopped_or_killed},
    {"a process can exec or be killed meanwhile", test_a_process_that_execs_or_is_killed},
    {"a second tracer is refused", test_a_second_tracer_is_refused},
    {"only some system calls return EINTR", test_which_calls_are_interrupted},
    {"a view is larger than its memory", test_a_view_is_larger_than_its_memory},
    {"Yama and security modules are named", test_yama_and_security_modules_are_named},
    CU_TEST_INFO_NULL,
};
