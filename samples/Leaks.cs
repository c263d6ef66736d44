// The classic leaks of .NET, one for each argument; "churn" leaks nothing. Each line on stdin is a
// round of work, which also makes garbage and uses a large cache that fills only once.
using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;
using System.Threading;
using System.Threading.Tasks;

namespace Shop
{
    public class Order
    {
        public readonly byte[] Lines = new byte[400];
    }

    static class Cache
    {
        public static readonly Dictionary<int, Order> Entries = new Dictionary<int, Order>();
    }

    class PriceFeed
    {
        public static readonly PriceFeed Instance = new PriceFeed();
        public event EventHandler Changed;
        public void Publish() => Changed?.Invoke(this, EventArgs.Empty);
    }

    class Basket
    {
        public Order Order = new Order();
        public Basket(PriceFeed feed) => feed.Changed += Reprice;
        void Reprice(object sender, EventArgs e) => Order = new Order();
    }

    class Poller
    {
        public readonly Timer Timer;
        public Order Order = new Order();
        public Poller() => Timer = new Timer(Poll, null, TimeSpan.FromHours(1), TimeSpan.FromHours(1));
        void Poll(object state) => Order = new Order();
    }

    static class Retries
    {
        static readonly List<Func<int>> Actions = new List<Func<int>>();
        public static void Remember(Order order) => Actions.Add(() => order.Lines.Length);
    }

    static class Payments
    {
        static readonly TaskCompletionSource<bool> Connected = new TaskCompletionSource<bool>();

        public static async Task<int> Charge(Order order)
        {
            await Connected.Task;
            return order.Lines.Length;
        }
    }

    static class Audit
    {
        [ThreadStatic] static List<Order> Trail;
        public static void Note(Order order) => (Trail ?? (Trail = new List<Order>())).Add(order);
    }

    class Customer { }

    // The table holds nothing by itself, but each value lives as long as its key does.
    static class Customers
    {
        static readonly Customer[] Regulars = { new Customer(), new Customer(), new Customer() };
        static readonly ConditionalWeakTable<Customer, List<Order>> Histories =
            new ConditionalWeakTable<Customer, List<Order>>();

        public static void Serve(int number) =>
            Histories.GetOrCreateValue(Regulars[number % Regulars.Length]).Add(new Order());
    }

#if !MONO
    public class Plugin
    {
        static readonly byte[] Settings = new byte[20000];
        public Plugin() => Settings[0] = 1;
    }

    // One instance of a plugin's type keeps its whole context from unloading.
    static class Plugins
    {
        static readonly List<object> Started = new List<object>();

        public static void Run()
        {
            var context = new System.Runtime.Loader.AssemblyLoadContext("plugin", isCollectible: true);
            var assembly = context.LoadFromAssemblyPath(typeof(Plugin).Assembly.Location);
            Started.Add(Activator.CreateInstance(assembly.GetType(typeof(Plugin).FullName)));
            context.Unload();
        }
    }
#endif

    static class Catalog
    {
        static readonly Dictionary<int, string> Names = new Dictionary<int, string>();
        static readonly Queue<Order> Recent = new Queue<Order>();

        public static void Browse(int number)
        {
            for (int product = 0; product < 5000 && Names.Count < 5000; product++)
                Names[product] = new string('p', 200);
            Recent.Enqueue(new Order());
            if (Recent.Count > 100)
                Recent.Dequeue();
        }
    }

    static class Program
    {
        const int OrdersEachRound = 500;

        static void Leak(string kind, int number)
        {
            switch (kind)
            {
                case "dictionary": Cache.Entries[number] = new Order(); break;
                case "event": new Basket(PriceFeed.Instance); break;
                case "timer": new Poller(); break;
                case "closure": Retries.Remember(new Order()); break;
                case "task": Payments.Charge(new Order()).GetAwaiter(); break;
                case "thread-static": Audit.Note(new Order()); break;
                case "weak-table": Customers.Serve(number); break;
#if !MONO
                case "load-context": if (number % 50 == 0) Plugins.Run(); break;
#endif
                case "churn": break;
                default: throw new ArgumentException("no such leak: " + kind);
            }
        }

        static void Main(string[] args)
        {
            Console.WriteLine("ready");
            for (int number = 0; Console.ReadLine() != null;)
            {
                for (int i = 0; i < OrdersEachRound; i++, number++)
                {
                    Catalog.Browse(number);
                    Leak(args.Length > 0 ? args[0] : "dictionary", number);
                }
                Console.WriteLine(number + " orders");
            }
        }
    }
}
