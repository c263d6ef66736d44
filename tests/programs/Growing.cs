// Ways to grow that mislead a search by root paths. The argument names one. Each line on stdin is
// a round of work, and the answer is how many items the program has added so far.
using System;
using System.Collections.Concurrent;
using System.Collections.Generic;
using System.Runtime.CompilerServices;
using System.Threading;
#if !MONO
using System.Diagnostics;
using System.Runtime.Loader;
using System.Threading.Channels;
using System.Threading.Tasks;
#endif

namespace Growing
{
    public class Parcel
    {
        public readonly byte[] Label = new byte[100];

        public void Drop(object sender, EventArgs e) { }
    }

    class Ticket
    {
        public readonly byte[] Stub = new byte[300];
        public static int Finalized;

        ~Ticket() => Finalized++;
    }

    class Turnstile
    {
        public static readonly ManualResetEvent Entered = new ManualResetEvent(false);

        ~Turnstile()
        {
            Entered.Set();
            Thread.Sleep(Timeout.Infinite);
            GC.KeepAlive(this);
        }
    }

    class Request
    {
        public readonly byte[] Body = new byte[45000];
    }

    public class Extension
    {
        public static readonly Extension Default = new Extension();
        public readonly byte[] Settings = new byte[30000];
    }

    static class Depot
    {
        public static readonly ConcurrentQueue<Parcel> Waiting = new ConcurrentQueue<Parcel>();
        public static readonly List<int> Weights = new List<int>();
        public static readonly List<Parcel> Shelf = new List<Parcel>();
        public static readonly List<Request> InFlight = new List<Request>();
        public static readonly Dictionary<Type, int> Ranks = new Dictionary<Type, int>();
        public static readonly CancellationTokenSource Closing = new CancellationTokenSource();
    }

    static class Program
    {
        const int Batch = 2000;
        static int added;

        static void Repeat(int count, Action add)
        {
            for (int i = 0; i < count; i++, added++)
                add();
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Make<T>() where T : new() => GC.KeepAlive(new T());

        static void BlockFinalizers()
        {
            var maker = new Thread(Make<Turnstile>);
            maker.Start();
            maker.Join();
            while (!Turnstile.Entered.WaitOne(10))
                GC.Collect();
        }

#if !MONO
        static readonly SemaphoreSlim Handled = new(0);
        static ChannelWriter<int> work;

        // Each turn starts a new wait on `orders`, and leaves it behind.
        static async Task Listen(ChannelReader<int> ticks, ChannelReader<int> orders)
        {
            for (; ; Handled.Release())
            {
                await Task.WhenAny(ticks.WaitToReadAsync().AsTask(), orders.WaitToReadAsync().AsTask());
                await ticks.ReadAsync();
            }
        }

        static void Tick()
        {
            if (work == null)
            {
                var ticks = Channel.CreateUnbounded<int>();
                work = ticks.Writer;
                _ = Listen(ticks.Reader, Channel.CreateUnbounded<int>().Reader);
            }
            work.TryWrite(0);
            Handled.Wait();
        }

        // It stops in another execution context, so it stays this thread's current one.
        static async Task Stop(Activity activity)
        {
            await Task.CompletedTask;
            activity.Stop();
        }

        static void LoadExtension()
        {
            var context = new AssemblyLoadContext(null, isCollectible: true);
            Type type = context.LoadFromAssemblyPath(typeof(Extension).Assembly.Location).GetType("Growing.Extension");
            GC.KeepAlive(type.GetField("Default").GetValue(null));
            Depot.Ranks[type] = added;
            context.Unload();
        }
#endif

        static void Work(string kind, int round, List<Parcel> carried)
        {
            switch (kind)
            {
                case "queue": Repeat(Batch, () => Depot.Waiting.Enqueue(new Parcel())); break;
                case "numbers": Repeat(10 * Batch, () => Depot.Weights.Add(added)); break;
                case "steps": Repeat(round % 2 * Batch, () => Depot.Shelf.Add(new Parcel())); break;
                case "fills": Repeat(round == 1 ? Batch : 0, () => Depot.Shelf.Add(new Parcel())); break;
                case "creeps": Repeat(5, () => Depot.Shelf.Add(new Parcel())); break;
                case "linked": Repeat(Batch, () => CancellationTokenSource.CreateLinkedTokenSource(Depot.Closing.Token)); break;
                case "process-exit": Repeat(Batch, () => AppDomain.CurrentDomain.ProcessExit += new Parcel().Drop); break;
                case "local": Repeat(Batch, () => carried.Add(new Parcel())); break;
                case "in-flight":
                    Depot.InFlight.Clear();
                    Repeat(round, () => Depot.InFlight.Add(new Request()));
                    break;
                case "finalizers-busy":
                    GC.WaitForPendingFinalizers();
                    Repeat((round + 1) * Batch / 4, Make<Ticket>);
                    break;
                case "finalizers-stuck":
                    if (round == 0)
                        BlockFinalizers();
                    Repeat(Batch, Make<Ticket>);
                    break;
#if !MONO
                case "channel": Repeat(Batch, Tick); break;
                case "activities": Repeat(Batch, () => Stop(new Activity("step").Start()).Wait()); break;
                case "context": Repeat(1, LoadExtension); break;
                case "contexts": Repeat(100, LoadExtension); break;
#endif
                default: throw new ArgumentException("no such way to grow: " + kind);
            }
        }

        static void Main(string[] args)
        {
            var carried = new List<Parcel>();
            Console.WriteLine("ready");
            for (int round = 0; Console.ReadLine() != null; round++)
            {
                Work(args[0], round, carried);
                Console.WriteLine(added);
            }
        }
    }
}
