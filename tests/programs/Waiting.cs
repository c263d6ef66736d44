// Known numbers of pending async calls, and delegates of every kind. It answers each line:
//   methods   with "field=method" for each delegate in Held, as reflection names it
//   leak      by adding timers, registrations, handlers and waiting calls that stay
//   churn     by making and dropping dynamic methods and collectible assemblies from then on
//   chain N   by joining that many waiting calls, each to all before it
//   bound N   by keeping that many delegates to static methods, each bound to its argument and returning a struct
//   collect   by collecting, after a moment
//   tasks N, delegates N   by keeping that many of them
using System;
using System.Collections.Generic;
using System.Linq;
using System.Reflection.Emit;
using System.Runtime.InteropServices;
using System.Threading;
using System.Threading.Tasks;
#if NET
using System.Runtime.CompilerServices;
using System.Threading.Channels;
#endif

namespace Waiting
{
    internal static class Calls
    {
        private static readonly TaskCompletionSource<int> Never = new TaskCompletionSource<int>();
        private static readonly SemaphoreSlim Closed = new SemaphoreSlim(0);
        private static readonly SemaphoreSlim Stuck = new SemaphoreSlim(0);
        private static readonly List<object> Kept = new List<object>();

        private static async Task Inner()
        {
            byte[] load = new byte[10000];
            await Never.Task;
            GC.KeepAlive(load);
        }

        private static async Task Outer()
        {
            await Task.CompletedTask;
            await Inner();
            GC.KeepAlive(Kept);
        }

        private static async Task Part()
        {
            await Closed.WaitAsync().ConfigureAwait(false);
            GC.KeepAlive(Kept);
        }

        private static async Task All()
        {
            await Task.WhenAll(Part(), Part(), Part());
            GC.KeepAlive(Kept);
        }

        private static async Task Sleeper()
        {
            await Task.Delay(TimeSpan.FromHours(1));
            GC.KeepAlive(Kept);
        }

        private static async Task Any()
        {
            await Task.WhenAny(Sleeper(), Never.Task);
            GC.KeepAlive(Kept);
        }

        private static async Task Race()
        {
            await Task.WhenAny(Task.Delay(TimeSpan.FromHours(1)), Closed.WaitAsync());
            GC.KeepAlive(Kept);
        }

        private static async Task Recurse(int depth)
        {
            await (depth == 0 ? Never.Task : Recurse(depth - 1));
            GC.KeepAlive(Kept);
        }

        private static async Task Finished(Task task)
        {
            await task;
            GC.KeepAlive(Kept);
        }

        private static async Task Abandoned()
        {
            await new TaskCompletionSource<int>().Task;
            GC.KeepAlive(Kept);
        }

        private static async Task Deadlocked(Task start, Task[] pair, int other)
        {
            await start;
            await pair[other];
            GC.KeepAlive(Kept);
        }

        internal static async Task Forgotten()
        {
            byte[] load = new byte[1000];
            await Stuck.WaitAsync();
            GC.KeepAlive(load);
        }

        internal static async Task Join(Task earlier)
        {
            await Task.WhenAll(earlier, Forgotten());
            GC.KeepAlive(Kept);
        }

#if NET
        private static readonly Channel<int> Empty = Channel.CreateUnbounded<int>();

        [AsyncMethodBuilder(typeof(PoolingAsyncValueTaskMethodBuilder))]
        private static async ValueTask Pooled(Task task)
        {
            await task;
            GC.KeepAlive(Kept);
        }

        private static async Task AbovePooled(Task task)
        {
            await Pooled(task);
            GC.KeepAlive(Kept);
        }

        private static async IAsyncEnumerable<int> Produce()
        {
            yield return 0;
            yield return await Empty.Reader.ReadAsync();
        }

        private static async Task Consume()
        {
            await foreach (int item in Produce())
            {
                GC.KeepAlive(item);
            }
        }
#endif

        private static Task[] Repeat(int count, Func<Task> call)
        {
            Task[] tasks = Enumerable.Range(0, count).Select(_ => call()).ToArray();
            Kept.AddRange(tasks);
            return tasks;
        }

        private static bool IsAwaited(Task task)
        {
            const System.Reflection.BindingFlags Private =
                System.Reflection.BindingFlags.Instance | System.Reflection.BindingFlags.NonPublic;
            return typeof(Task).GetField("m_continuationObject", Private).GetValue(task) != null;
        }

        internal static void Start()
        {
            TaskCompletionSource<int> soon = new TaskCompletionSource<int>();
            Task[] pair = new Task[2];
            Repeat(100, Outer);
            Repeat(20, All);
            Repeat(30, Any);
            Repeat(7, Race);
            Repeat(2, () => Recurse(49));
            Task[] finishing = Repeat(40, () => Finished(soon.Task));
            Repeat(1, () => pair[0] = Deadlocked(soon.Task, pair, 1));
            Repeat(1, () => pair[1] = Deadlocked(soon.Task, pair, 0));
#if NET
            Repeat(11, () => AbovePooled(Never.Task));
            finishing = finishing.Concat(Repeat(1, () => AbovePooled(soon.Task))).ToArray();
            Repeat(13, Consume);
#endif
            soon.SetResult(0);
            // The thread pool resumes them. A wait for the tasks themselves would add continuations.
            while (!finishing.All(task => task.IsCompleted) || !pair.All(IsAwaited))
            {
                Thread.Sleep(1);
            }
            for (int i = 0; i < 50; i++)
            {
                Abandoned().GetAwaiter();
            }
        }
    }

    internal class Animal
    {
        public virtual string Speak() => "animal";
    }

    internal sealed class Dog : Animal
    {
        public override string Speak() => "dog";
    }

    internal sealed class Box<T>
    {
        public string Describe() => typeof(T).Name + ToString();
    }

    internal struct Point
    {
        public int X;

        public int Twice() => 2 * X;
    }

    internal sealed class Held
    {
        public Delegate Instance, Static, Lambda, Closure, Virtual, OpenVirtual, Generic, GenericMethod;
        public Delegate OfStruct, Reflected, Library, Multicast, Dynamic, Native;
#if NET
        public Delegate Collectible = EmitCollectible();

        private static Func<int> EmitCollectible()
        {
            TypeBuilder type = AssemblyBuilder
                .DefineDynamicAssembly(new System.Reflection.AssemblyName("Plugin"), AssemblyBuilderAccess.RunAndCollect)
                .DefineDynamicModule("Plugin")
                .DefineType("Plugin");
            const System.Reflection.MethodAttributes Open =
                System.Reflection.MethodAttributes.Public | System.Reflection.MethodAttributes.Static;
            ILGenerator code = type.DefineMethod("Run", Open, typeof(int), Type.EmptyTypes).GetILGenerator();
            code.Emit(OpCodes.Ldc_I4_1);
            code.Emit(OpCodes.Ret);
            return type.CreateType().GetMethod("Run").CreateDelegate<Func<int>>();
        }
#endif

        internal delegate int Absolute(int value);

        [DllImport("libc", EntryPoint = "dlsym")]
        private static extern IntPtr FindSymbol(IntPtr library, string name);

        private static int Seven() => 7;

        private static string NameOf<T>() => typeof(T).Name;

        private int Hash() => GetHashCode();

        public Held(int captured)
        {
            Instance = new Func<int>(Hash);
            Static = new Func<int>(Seven);
            Lambda = new Func<int>(() => 1);
            Closure = new Func<int>(() => captured);
            Virtual = new Func<string>((captured > 0 ? new Dog() : new Animal()).Speak);
            OpenVirtual = Delegate.CreateDelegate(typeof(Func<Animal, string>), typeof(Animal).GetMethod("Speak"));
            Generic = new Func<string>(new Box<int>().Describe);
            GenericMethod = new Func<string>(NameOf<string>);
            OfStruct = new Func<int>(new Point { X = captured }.Twice);
            Reflected = Delegate.CreateDelegate(typeof(Func<string>), new Dog(), "Speak");
            Library = new Func<string>("text".ToUpperInvariant);
            Multicast = Delegate.Combine(Instance, Static);
            DynamicMethod method = new DynamicMethod("Emitted", typeof(int), Type.EmptyTypes);
            ILGenerator code = method.GetILGenerator();
            code.Emit(OpCodes.Ldc_I4_1);
            code.Emit(OpCodes.Ret);
            Dynamic = method.CreateDelegate(typeof(Func<int>));
            Native = Marshal.GetDelegateForFunctionPointer<Absolute>(FindSymbol(IntPtr.Zero, "abs"));
        }
    }

    internal sealed class Session
    {
        private static readonly CancellationTokenSource Lifetime = new CancellationTokenSource();
        private static int registered;
        private readonly byte[] state = new byte[1000];
        private readonly Timer timer;

        private static event EventHandler Changed;

        public Session(int kind)
        {
            if (kind == 0)
            {
                timer = new Timer(_ => GC.KeepAlive(timer), null, TimeSpan.FromHours(1), TimeSpan.FromHours(1));
            }
            else if (kind == 1)
            {
                // One method with two entry points.
                Lifetime.Token.Register(++registered % 2 == 0 ? new Action(Abort<int>) : Abort<long>);
            }
            else
            {
                Changed += Refresh;
            }
        }

        private void Abort<T>() => Changed(state, EventArgs.Empty);

        private void Refresh(object sender, EventArgs arguments) => GC.KeepAlive(state);
    }

    internal static class Program
    {
        private static readonly Held Delegates = new Held(1);
        private static object[] many;

        private static void Churn()
        {
            for (int round = 0; ; round++)
            {
                Held held = new Held(1);
                ((Func<int>)held.Dynamic)();
                if (round % 20 == 0)
                {
                    GC.Collect();
                    GC.WaitForPendingFinalizers();
                }
            }
        }

        private static Delegate EmitBound(ModuleBuilder module, int number)
        {
            TypeBuilder type = module.DefineType("Bound" + number);
            const System.Reflection.MethodAttributes Open =
                System.Reflection.MethodAttributes.Public | System.Reflection.MethodAttributes.Static;
            ILGenerator code = type
                .DefineMethod("Run", Open, typeof(KeyValuePair<decimal, string>), new[] { typeof(string) })
                .GetILGenerator();
            code.Emit(OpCodes.Ldnull);
            code.Emit(OpCodes.Throw);
            return Delegate.CreateDelegate(typeof(Func<KeyValuePair<decimal, string>>), "", type.CreateType().GetMethod("Run"));
        }

        private static string Answer(string[] words)
        {
            if (words[0] == "methods")
            {
                return string.Join(" ", typeof(Held).GetFields().Select(field =>
                {
                    System.Reflection.MethodInfo method = ((Delegate)field.GetValue(Delegates)).Method;
                    return field.Name + "=" + method.DeclaringType + "." + method.Name;
                }));
            }
            if (words[0] == "churn")
            {
                new Thread(Churn) { IsBackground = true }.Start();
                return "done";
            }
            if (words[0] == "collect")
            {
                Thread.Sleep(50);
                GC.Collect();
                return "done";
            }
            if (words[0] == "leak")
            {
                for (int i = 0; i < 200; i++)
                {
                    GC.KeepAlive(new[] { new Session(0), new Session(1), new Session(2) });
                    Calls.Forgotten().GetAwaiter();
                }
                return "done";
            }
            many = new object[int.Parse(words[1], System.Globalization.CultureInfo.InvariantCulture)];
            if (words[0] == "chain")
            {
                many[0] = many.Aggregate(Task.CompletedTask, (earlier, _) => Calls.Join(earlier));
                return "done";
            }
            if (words[0] == "bound")
            {
                ModuleBuilder module = AssemblyBuilder
                    .DefineDynamicAssembly(new System.Reflection.AssemblyName("Bound"), AssemblyBuilderAccess.Run)
                    .DefineDynamicModule("Bound");
                many = many.Select((_, number) => (object)EmitBound(module, number)).ToArray();
                return "done";
            }
            for (int i = 0; i < many.Length; i++)
            {
                many[i] = words[0] == "tasks" ? (object)Task.FromResult(words) : new Func<object>(words.Clone);
            }
            return "done";
        }

        private static void Main()
        {
            // On a thread that ends, so that no stack word keeps an abandoned call.
            Thread starter = new Thread(Calls.Start);
            starter.Start();
            starter.Join();
            GC.KeepAlive(Delegates);
            Console.WriteLine("ready");
            for (string line; (line = Console.ReadLine()) != null;)
            {
                Console.WriteLine(Answer(line.Split(' ')));
            }
        }
    }
}
